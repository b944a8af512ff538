// Uncoalesced access: a matrix transpose that writes down columns, and one that goes through a tile
// in shared memory, so that it reads and writes along rows.

#include <numeric>
#include <vector>

#include "example.h"

constexpr int kSize = 4096;
constexpr int kTile = 32;
constexpr int kBlockRows = 8;

// Neighbouring threads write a whole row apart, so each takes a 32-byte sector for its 4 bytes.
__global__ void TransposeNaive(const float* in, float* out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * n + y] = in[y * n + x];
}

// The fix: turn each tile around in shared memory, where a column costs no more than a row.
__global__ void TransposeTiled(const float* in, float* out, int n) {
  __shared__ float tile[kTile][kTile + 1];  // bank_conflicts.cu says why there is one more.
  const int left = blockIdx.x * kTile;
  const int top = blockIdx.y * kTile;
  for (int row = 0; row < kTile; row += kBlockRows) {
    const int y = row + threadIdx.y;
    tile[y][threadIdx.x] = in[(top + y) * n + left + threadIdx.x];
  }
  __syncthreads();
  for (int row = 0; row < kTile; row += kBlockRows) {
    const int y = row + threadIdx.y;
    out[(left + y) * n + top + threadIdx.x] = tile[threadIdx.x][y];
  }
}

bool IsTransposed(const std::vector<float>& matrix) {
  for (int y = 0; y < kSize; ++y) {
    for (int x = 0; x < kSize; ++x) {
      if (matrix[y * kSize + x] != static_cast<float>(x * kSize + y)) return false;
    }
  }
  return true;
}

int main(int argc, char** argv) {
  const example::Example example(argc, argv);
  std::vector<float> matrix(kSize * kSize);
  std::iota(matrix.begin(), matrix.end(), 0);
  const example::GpuArray<float> in(matrix), naive(matrix.size()), tiled(matrix.size());

  example.Run([&] {
    const dim3 block(kTile, kBlockRows);
    for (int i = 0; i < 100; ++i) {
      TransposeNaive<<<dim3(kSize / kTile, kSize / kBlockRows), block>>>(in, naive, kSize);
      TransposeTiled<<<dim3(kSize / kTile, kSize / kTile), block>>>(in, tiled, kSize);
    }
  });

  if (!IsTransposed(naive.ToHost()) || !IsTransposed(tiled.ToHost())) {
    example::Fail("A transpose is wrong.");
  }
}
