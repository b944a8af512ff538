// A program of 200 distinct kernels, for what it costs to emulate them all. They are 40 each of
// five kinds, and the counts of two kinds depend on what is in device memory.

#include <random>
#include <utility>
#include <vector>

#include "support.h"

constexpr int kSide = 1024;  // Of the square matrices.
constexpr int kTile = 16;
constexpr int kCells = kSide * kSide;
constexpr int kSparseRows = kCells / 32;

struct Arrays {
  const float* in;
  float* out;
  const int* columns;
  const int* row_starts;
};

template <int kId>
__global__ void Scale(const float* in, float* out) {
  for (int i = ThreadIndex(); i < kCells; i += gridDim.x * blockDim.x) out[i] = in[i] * kId;
}

template <int kId>
__global__ void Sum(const float* in, float* out) {
  __shared__ float sums[kBlock];
  sums[threadIdx.x] = in[ThreadIndex()] + kId;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

template <int kId>
__global__ void Square(const float* in, float* out, int side) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = kId;
  for (int start = 0; start < side; start += kTile) {
    left[y][x] = in[row * side + start + x];
    right[y][x] = in[(start + y) * side + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  out[row * side + column] = sum;
}

template <int kId>
__global__ void Pick(const int* columns, const float* in, float* out) {
  out[ThreadIndex()] = in[columns[ThreadIndex()]] + kId;
}

template <int kId>
__global__ void SumRows(const int* row_starts, const int* columns, const float* in, float* out) {
  const int row = ThreadIndex();
  float sum = kId;
  for (int i = row_starts[row]; i < row_starts[row + 1]; ++i) sum += in[columns[i]];
  out[row] = sum;
}

namespace {

template <int kId>
void LaunchEachKind(const Arrays& a) {
  Scale<kId><<<FullGrid(), kBlock>>>(a.in, a.out);
  Sum<kId><<<kCells / kBlock, kBlock>>>(a.in, a.out);
  Square<kId><<<dim3(kSide / kTile, kSide / kTile), dim3(kTile, kTile)>>>(a.in, a.out, kSide);
  Pick<kId><<<kCells / kBlock, kBlock>>>(a.columns, a.in, a.out);
  SumRows<kId><<<kSparseRows / kBlock, kBlock>>>(a.row_starts, a.columns, a.in, a.out);
}

template <int... kIds>
void LaunchAll(const Arrays& arrays, std::integer_sequence<int, kIds...>) {
  (LaunchEachKind<kIds>(arrays), ...);
}

}  // namespace

SCENARIO(many_kernels) {
  std::minstd_rand random(1);
  std::vector<int> columns(kCells), row_starts{0};
  for (int& column : columns) column = random() % kCells;
  while (row_starts.size() <= kSparseRows) row_starts.push_back(row_starts.back() + random() % 32);
  const Arrays arrays{Allocate<float>(kCells), Allocate<float>(kCells), Upload(columns),
                      Upload(row_starts)};
  for (int step = 0; step < 5; ++step) LaunchAll(arrays, std::make_integer_sequence<int, 40>());
  Finish();
}
