// Kernels of which it is known where their time belongs.

#include <cub/block/block_scan.cuh>

#include "support.h"

// If a loop and its body share a line, nvcc can lose the call site; see docs/maintainers/cubins.md.
__device__ __forceinline__ uint32_t Mix(uint32_t x, int steps) {
  for (int i = 0; i < steps; ++i) {
    x = (x ^ (x >> 15)) * 0x2c1b3c6d + 1;  // line: mix
  }
  return x;
}

// The calls alternate, since the scheduler favours old warps and would hurry a kernel's second
// half.
__global__ void TwoCallSites(uint32_t* data, int rounds, int long_steps, int short_steps) {
  uint32_t x = data[ThreadIndex()];
  for (int round = 0; round < rounds; ++round) {
    x = Mix(x, long_steps);   // line: three_parts
    x = Mix(x, short_steps);  // line: one_part
  }
  data[ThreadIndex()] = x;
}

__global__ void CallsCub(uint32_t* data, int rounds) {
  using Scan = cub::BlockScan<uint32_t, kBlock>;
  __shared__ Scan::TempStorage storage;
  uint32_t x = data[ThreadIndex()] + 1;
  for (int round = 0; round < rounds; ++round) {
    Scan(storage).InclusiveSum(x, x);  // line: cub_call
    __syncthreads();
  }
  data[ThreadIndex()] = x;
}

SCENARIO(known_lines) {
  uint32_t* data = Allocate();
  for (int i = 0; i < 20; ++i) {
    TwoCallSites<<<FullGrid(), kBlock>>>(data, 20, 3 * 512, 512);
    CallsCub<<<FullGrid(), kBlock>>>(data, 1000);
  }
  Finish();
}

namespace {
// launches.cu has another.
__global__ void Twin() { Pass(2 * kMillisecond); }
}  // namespace

void LaunchOtherTwin() { Twin<<<FullGrid(), kBlock>>>(); }
