// Pairs whose fault is in how they use global, shared or local memory.

#include "harness.h"

namespace pairs {

constexpr int kTile = 32;
constexpr int kTileRows = 8;

__global__ void TransposeBefore(const float* __restrict__ in, float* __restrict__ out, int n) {
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTile + threadIdx.y;
  for (int j = 0; j < kTile; j += kTileRows) {
    const float value = in[(y + j) * n + x];
    out[x * n + y + j] = value;  // fix: Transpose
  }
}

__device__ void TransposeSwizzled(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float tile[kTile][kTile];
  const int x = threadIdx.x;
  for (int j = 0; j < kTile; j += kTileRows) {
    const int y = threadIdx.y + j;
    tile[y][x ^ y] = in[(blockIdx.y * kTile + y) * n + blockIdx.x * kTile + x];
  }
  __syncthreads();
  for (int j = 0; j < kTile; j += kTileRows) {
    const int y = threadIdx.y + j;
    out[(blockIdx.x * kTile + y) * n + blockIdx.y * kTile + x] = tile[x][x ^ y];
  }
}

__global__ void TransposeAfter(const float* in, float* out, int n) {
  TransposeSwizzled(in, out, n);
}

__global__ void TileBefore(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float tile[kTile][kTile];
  const int x = threadIdx.x;
  for (int j = 0; j < kTile; j += kTileRows) {
    const int y = threadIdx.y + j;
    tile[y][x] = in[(blockIdx.y * kTile + y) * n + blockIdx.x * kTile + x];  // fix: Tile
  }
  __syncthreads();
  for (int j = 0; j < kTile; j += kTileRows) {
    const int y = threadIdx.y + j;
    out[(blockIdx.x * kTile + y) * n + blockIdx.y * kTile + x] = tile[x][y];  // fix: Tile
  }
}

__global__ void TileAfter(const float* in, float* out, int n) { TransposeSwizzled(in, out, n); }

// A thread for each row, then a warp.
__global__ void RowNormBefore(const float* matrix, float* norms, int columns) {
  const int row = GlobalThread();
  float sum = 0;
  for (int c = 0; c < columns; ++c) {
    const float value = matrix[row * columns + c];  // fix: RowNorm
    sum += value * value;
  }
  norms[row] = sum;
}

__global__ void RowNormAfter(const float* matrix, float* norms, int columns) {
  const int row = GlobalThread() / 32;
  float sum = 0;
#pragma unroll 4
  for (int c = 0; c < columns; c += 32) {
    const float value = matrix[row * columns + c + threadIdx.x % 32];
    sum += value * value;
  }
  sum = WarpSum(sum);
  if (threadIdx.x % 32 == 0) norms[row] = sum;
}

// One field of an array of structures, then an array of its own.
struct Particle {
  float position[3], velocity[3], mass, charge;
};

__global__ void FieldBefore(const Particle* particles, float* weights, int n) {
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const float mass = particles[i].mass;  // fix: Field
    const float gravity = 9.81f;
    weights[i] = mass * gravity;
  }
}

__global__ void FieldAfter(const float* masses, float* weights, int n) {
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const float mass = masses[i];
    const float gravity = 9.81f;
    weights[i] = mass * gravity;
  }
}

__global__ void CopyMasses(const Particle* particles, float* masses) {
  masses[GlobalThread()] = particles[GlobalThread()].mass;
}

// The products of all pairs of rows.
__global__ void GramBefore(const float* rows, float* gram, int n) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  float sum = 0;
  for (int base = 0; base < n; base += kTile) {
    left[y][x] = rows[(blockIdx.y * kTile + y) * n + base + x];
    right[y][x] = rows[(blockIdx.x * kTile + y) * n + base + x];  // fix: Gram
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[y][k] * right[x][k];  // fix: Gram
    __syncthreads();
  }
  gram[(blockIdx.y * kTile + y) * n + blockIdx.x * kTile + x] = sum;
}

__global__ void GramAfter(const float* rows, float* gram, int n) {
  __shared__ float left[kTile][kTile], right[kTile][kTile + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  float sum = 0;
  for (int base = 0; base < n; base += kTile) {
    left[y][x] = rows[(blockIdx.y * kTile + y) * n + base + x];
    right[x][y] = rows[(blockIdx.x * kTile + y) * n + base + x];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  gram[(blockIdx.y * kTile + y) * n + blockIdx.x * kTile + x] = sum;
}

// A chain of coupled oscillators, whose state needs more registers than the launch bounds allow.
__device__ __forceinline__ void Oscillate(const float* in, float* out, int steps) {
  constexpr int kMasses = 40;
  float state[kMasses];
#pragma unroll
  for (int k = 0; k < kMasses; ++k) state[k] = in[k * GridThreads() + GlobalThread()];
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int k = 0; k < kMasses; ++k) state[k] += 0.1f * (state[(k + 1) % kMasses] - state[k]);
  }
  float energy = 0;
#pragma unroll
  for (int k = 0; k < kMasses; ++k) energy += state[k] * state[k];
  out[GlobalThread()] = energy;
}

__global__ void __launch_bounds__(256, 8)  // fix: Chain launch
    ChainBefore(const float* in, float* out, int steps) {
  Oscillate(in, out, steps);
}

__global__ void __launch_bounds__(256) ChainAfter(const float* in, float* out, int steps) {
  Oscillate(in, out, steps);
}

// Each thread sums its values by class.
constexpr int kClasses = 8;

__global__ void ClassSumsBefore(const float* in, float* out, int n) {
  float sums[kClasses] = {};
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const float value = in[i];
    const int chosen = static_cast<int>(value * kClasses);
    sums[chosen] += value;  // fix: ClassSums
  }
  for (int k = 0; k < kClasses; ++k) out[k * GridThreads() + GlobalThread()] = sums[k];
}

__global__ void ClassSumsAfter(const float* in, float* out, int n) {
  float sums[kClasses] = {};
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const float value = in[i];
    const int chosen = static_cast<int>(value * kClasses);
    for (int k = 0; k < kClasses; ++k) sums[k] += k == chosen ? value : 0.0f;
  }
  for (int k = 0; k < kClasses; ++k) out[k * GridThreads() + GlobalThread()] = sums[k];
}

__global__ void DotBefore(const float* x, const float* y, float* dot, int n) {
  float sum = 0;
  for (int i = GlobalThread(); i < n; i += GridThreads()) sum += x[i] * y[i];
  atomicAdd(dot, sum);  // fix: Dot
}

__global__ void DotAfter(const float* x, const float* y, float* dot, int n) {
  float sum = 0;
  for (int i = GlobalThread(); i < n; i += GridThreads()) sum += x[i] * y[i];
  sum = BlockSum(sum);
  if (threadIdx.x == 0) atomicAdd(dot, sum);
}

constexpr int kBins = 1024;

__global__ void HistogramBefore(const float* in, float* bins, int n) {
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const int bin = static_cast<int>(in[i] * kBins);
    atomicAdd(&bins[bin], 1.0f);  // fix: Histogram
  }
}

__global__ void HistogramAfter(const float* in, float* bins, int n) {
  __shared__ int counts[kBins];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const int bin = static_cast<int>(in[i] * kBins);
    atomicAdd(&counts[bin], 1);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], static_cast<float>(counts[threadIdx.x]));
}

void RunMemoryPairs() {
  constexpr int kSide = 8192;
  constexpr int kSize = kSide * kSide;  // Five times the L2 cache of an H100.
  const Floats in(kSize), other(kSize), out(kSize);
  const int full = 8 * SmCount();

  const dim3 tiles(kSide / kTile, kSide / kTile), tile(kTile, kTileRows);
  Pair(
      "Transpose", "uncoalesced_store", out,
      [&] { TransposeBefore<<<tiles, tile>>>(in, out, kSide); },
      [&] { TransposeAfter<<<tiles, tile>>>(in, out, kSide); });
  Pair(
      "Tile", "bank_conflict", out, [&] { TileBefore<<<tiles, tile>>>(in, out, kSide); },
      [&] { TileAfter<<<tiles, tile>>>(in, out, kSide); });

  constexpr int kColumns = 256, kRows = kSize / kColumns;
  Pair(
      "RowNorm", "uncoalesced_load", out,
      [&] { RowNormBefore<<<kRows / 256, 256>>>(in, out, kColumns); },
      [&] { RowNormAfter<<<kRows / 8, 256>>>(in, out, kColumns); });

  constexpr int kParticles = 1 << 25;
  const Floats particles(kParticles * sizeof(Particle) / sizeof(float));
  CopyMasses<<<kParticles / 256, 256>>>(particles.as<Particle>(), other);
  Pair(
      "Field", "uncoalesced_load", out,
      [&] { FieldBefore<<<full, 256>>>(particles.as<Particle>(), out, kParticles); },
      [&] { FieldAfter<<<full, 256>>>(other, out, kParticles); });

  const dim3 square(kTile, kTile);
  Pair(
      "Gram", "bank_conflict", out, [&] { GramBefore<<<square, square>>>(in, out, kTile * kTile); },
      [&] { GramAfter<<<square, square>>>(in, out, kTile * kTile); });
  Pair(
      "Chain", "register_spill", out, [&] { ChainBefore<<<2 * full, 256>>>(in, out, 100); },
      [&] { ChainAfter<<<2 * full, 256>>>(in, out, 100); });
  Pair(
      "ClassSums", "local_array", out, [&] { ClassSumsBefore<<<full, 256>>>(in, out, kSize); },
      [&] { ClassSumsAfter<<<full, 256>>>(in, out, kSize); });
  Pair(
      "Dot", "contended_atomic", out, [&] { DotBefore<<<full, 256>>>(in, other, out, kSize / 2); },
      [&] { DotAfter<<<full, 256>>>(in, other, out, kSize / 2); });
  Pair(
      "Histogram", "contended_atomic", out,
      [&] { HistogramBefore<<<full / 4, kBins>>>(in, out, kSize / 4); },
      [&] { HistogramAfter<<<full / 4, kBins>>>(in, out, kSize / 4); });
}

}  // namespace pairs
