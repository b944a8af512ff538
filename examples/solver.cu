// A program of several kernels: conjugate gradients for one implicit step of heat flow on a grid.
// It solves twice: with a dot product whose threads all add to one address, then with CUB's.

#include <cmath>
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_reduce.cuh>
#include <utility>
#include <vector>

#include "example.h"

using Vector = example::GpuArray<float>;

constexpr int kSide = 4096;
constexpr int kCells = kSide * kSide;
constexpr int kBlock = 256;
constexpr int kDotBlocks = 1024;
constexpr int kIterations = 16;

// Row `cell` of the system's matrix, times v.
__host__ __device__ inline float Stencil(const float* v, int cell) {
  const int x = cell % kSide, y = cell / kSide;
  const float left = x > 0 ? v[cell - 1] : 0;
  const float right = x < kSide - 1 ? v[cell + 1] : 0;
  const float up = y > 0 ? v[cell - kSide] : 0;
  const float down = y < kSide - 1 ? v[cell + kSide] : 0;
  return 5 * v[cell] - left - right - up - down;
}

__global__ void ApplyMatrix(const float* in, float* out) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  out[cell] = Stencil(in, cell);
}

__global__ void Combine(float a, const float* x, float b, float* y) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  y[cell] = a * x[cell] + b * y[cell];
}

__device__ inline float PartialDot(const float* x, const float* y) {
  float sum = 0;
  for (int i = blockIdx.x * kBlock + threadIdx.x; i < kCells; i += kDotBlocks * kBlock) {
    sum += x[i] * y[i];
  }
  return sum;
}

// A quarter of a million threads queue for one address.
__global__ void DotWithAtomics(const float* x, const float* y, float* total) {
  const float sum = PartialDot(x, y);
  atomicAdd(total, sum);
}

// The fix: add up within each block, and leave the blocks' sums to a second, tiny kernel.
__global__ void DotByBlocks(const float* x, const float* y, float* block_sums) {
  using Reduce = cub::BlockReduce<float, kBlock>;
  __shared__ Reduce::TempStorage storage;
  const float sum = PartialDot(x, y);
  const float block_sum = Reduce(storage).Sum(sum);
  if (threadIdx.x == 0) block_sums[blockIdx.x] = block_sum;
}

// Leaves the solution in x, which starts as zero. `residual` starts as the right-hand side.
template <typename Dot>
void Solve(const Vector& residual, const Vector& x, Dot dot) {
  constexpr int kGrid = kCells / kBlock;
  const Vector direction(kCells), product(kCells);
  float error = dot(residual, residual);
  float keep = 0;
  for (int i = 0; i < kIterations; ++i) {
    Combine<<<kGrid, kBlock>>>(1, residual, keep, direction);
    ApplyMatrix<<<kGrid, kBlock>>>(direction, product);
    const float step = error / dot(direction, product);
    Combine<<<kGrid, kBlock>>>(step, direction, 1, x);
    Combine<<<kGrid, kBlock>>>(-step, product, 1, residual);
    const float previous_error = std::exchange(error, dot(residual, residual));
    keep = error / previous_error;
  }
}

bool IsClose(const std::vector<float>& a, const std::vector<float>& b) {
  for (int cell = 0; cell < kCells; ++cell) {
    if (!(std::abs(a[cell] - b[cell]) < 0.01f)) return false;
  }
  return true;
}

int main(int argc, char** argv) {
  const example::Example example(argc, argv);
  std::vector<float> solution(kCells), heat(kCells);
  for (int cell = 0; cell < kCells; ++cell) solution[cell] = static_cast<float>(cell % 17) / 17;
  for (int cell = 0; cell < kCells; ++cell) heat[cell] = Stencil(solution.data(), cell);

  const Vector slow_residual(heat), slow(kCells), fast_residual(heat), fast(kCells);
  const Vector total(1), block_sums(kDotBlocks);
  size_t scratch_bytes = 0;
  const auto sum_blocks = [&](void* scratch) {
    example::Check(cub::DeviceReduce::Sum(scratch, scratch_bytes, block_sums.data(), total.data(),
                                          kDotBlocks));
  };
  sum_blocks(nullptr);  // Only sets scratch_bytes.
  const example::GpuArray<char> scratch(scratch_bytes);

  example.Run([&] {
    Solve(slow_residual, slow, [&](const float* x, const float* y) {
      example::Check(cudaMemsetAsync(total, 0, total.bytes()));
      DotWithAtomics<<<kDotBlocks, kBlock>>>(x, y, total);
      return total.ToHost()[0];
    });
    Solve(fast_residual, fast, [&](const float* x, const float* y) {
      DotByBlocks<<<kDotBlocks, kBlock>>>(x, y, block_sums);
      sum_blocks(scratch);
      return total.ToHost()[0];
    });
  });

  if (!IsClose(slow.ToHost(), solution) || !IsClose(fast.ToHost(), solution)) {
    example::Fail("A solution is wrong.");
  }
}
