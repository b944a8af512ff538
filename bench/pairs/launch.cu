// Pairs whose fault is in how their work is spread over the GPU.

#include "harness.h"

namespace pairs {

__device__ void AddScaled(const float* __restrict__ x, const float* __restrict__ y,
                          float* __restrict__ out, int n) {
  for (int i = GlobalThread(); i < n; i += GridThreads()) out[i] = 2.0f * x[i] + y[i];
}

__global__ void FewBlocksBefore(const float* x, const float* y, float* out, int n) {
  AddScaled(x, y, out, n);
}
__global__ void FewBlocksAfter(const float* x, const float* y, float* out, int n) {
  AddScaled(x, y, out, n);
}

__device__ void Iterate(const float* in, float* out, int steps) {
  float x = in[GlobalThread()];
  for (int step = 0; step < steps; ++step) x = 2.8f * x * (1.0f - x);
  out[GlobalThread()] = x;
}

__global__ void ThinBlocksBefore(const float* in, float* out, int steps) {
  Iterate(in, out, steps);
}
__global__ void ThinBlocksAfter(const float* in, float* out, int steps) { Iterate(in, out, steps); }

// Reverses each block's values through shared memory, of which the launch asks far too much.
__device__ void Reverse(const float* in, float* out, int n) {
  extern __shared__ float staged[];
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    staged[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = staged[blockDim.x - 1 - threadIdx.x];
    __syncthreads();
  }
}

__global__ void ScratchBefore(const float* in, float* out, int n) { Reverse(in, out, n); }
__global__ void ScratchAfter(const float* in, float* out, int n) { Reverse(in, out, n); }

// Sums segments of which the first is far longer than the rest: a block for each segment, then a
// block for each piece of equal length.
constexpr int kShortSegment = 8192;
constexpr int kPiecesInLongSegment = 256;

__device__ void SumRange(const float* in, int begin, int end, float* total) {
  float sum = 0;
  for (int i = begin + threadIdx.x; i < end; i += blockDim.x) sum += in[i];
  sum = BlockSum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void RaggedBefore(const float* in, float* totals) {
  const int end = (blockIdx.x + kPiecesInLongSegment) * kShortSegment;
  const int begin = blockIdx.x == 0 ? 0 : end - kShortSegment;  // fix: Ragged launch
  SumRange(in, begin, end, &totals[blockIdx.x]);
}

__global__ void RaggedAfter(const float* in, float* totals) {
  const int segment = max(0, static_cast<int>(blockIdx.x) - kPiecesInLongSegment + 1);
  SumRange(in, blockIdx.x * kShortSegment, (blockIdx.x + 1) * kShortSegment, &totals[segment]);
}

void RunLaunchPairs() {
  constexpr int kSize = 1 << 26;
  const Floats in(kSize), other(kSize), out(kSize);
  const int full = 8 * SmCount();
  Pair(
      "FewBlocks", "small_grid", out,
      [&] { FewBlocksBefore<<<64, 256>>>(in, other, out, kSize / 2); },  // fix: FewBlocks launch
      [&] { FewBlocksAfter<<<full, 256>>>(in, other, out, kSize / 2); });
  Pair(
      "ThinBlocks", "small_block", out,
      [&] { ThinBlocksBefore<<<full * 64, 8>>>(in, out, 4000); },  // fix: ThinBlocks launch
      [&] { ThinBlocksAfter<<<full * 2, 256>>>(in, out, 4000); });
  Pair(
      "Scratch", "low_occupancy", out,
      [&] { ScratchBefore<<<8192, 128, 48 << 10>>>(in, out, kSize); },  // fix: Scratch launch
      [&] { ScratchAfter<<<8192, 128, 128 * sizeof(float)>>>(in, out, kSize); });
  constexpr int kPieces = kSize / kShortSegment;
  Pair(
      "Ragged", "straggler", out,
      [&] { RaggedBefore<<<kPieces - kPiecesInLongSegment + 1, 512>>>(in, out); },
      [&] { RaggedAfter<<<kPieces, 512>>>(in, out); });
}

}  // namespace pairs
