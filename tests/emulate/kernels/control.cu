// Kernels whose course is easy to foresee wrongly. Tests find a line by the word after "// @".

#include <cooperative_groups.h>

#define KERNEL extern "C" __global__ void

KERNEL EveryHundredth(volatile int* out, int n) {
#pragma unroll 1
  for (int i = 1; i <= n; ++i) {
    if (i % 100 == 0) out[threadIdx.x] = i;  // @hundredth
  }
}

KERNEL EverySixtyFourth(volatile int* out, int n) {
#pragma unroll 1
  for (int i = 1; i <= n; ++i) {
    if ((i & 63) == 0) out[threadIdx.x] = i;  // @sixty_fourth
  }
}

KERNEL FloatThreshold(volatile int* out, int n, float limit) {
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    if (static_cast<float>(i) >= limit) out[threadIdx.x] = i;  // @past_limit
  }
}

KERNEL RareCount(volatile int* out, int n, int mask) {
  int count = 0;
#pragma unroll 1
  for (int i = 1; i <= n; ++i) {
    out[threadIdx.x] = i;
    if ((i & mask) == 0) ++count;
  }
  out[threadIdx.x * count] = 0;  // @by_count
}

KERNEL Masked(volatile int* out, int n, int mask, int keep) {
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    if ((mask >> threadIdx.x & 1) != 0) out[threadIdx.x] = i;  // @masked
    mask &= i < 100 ? -1 : keep;
  }
}

KERNEL RareExit(volatile int* out, int n, int mask, int limit) {
#pragma unroll 1
  for (int i = 1; i <= n; ++i) {
    out[threadIdx.x] = i;  // @until_rare_exit
    if ((i & mask) == 0) {
      out[0] = 0;
      if (i > limit) break;
    }
  }
}

KERNEL LateExit(volatile int* out, int n, int start) {
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    if (max(i, start) - start == 10) break;
    out[threadIdx.x] = i;  // @until_late_exit
  }
}

KERNEL LastWritten(volatile int* out, int n, int slot) {
  volatile int latest[4] = {};
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    out[threadIdx.x] = i;
    latest[(i + slot) & 3] = i;
  }
  // The loop's last iterations do not write this element.
  out[threadIdx.x * (latest[slot] == n - 4 ? 1 : 8)] = 0;  // @by_latest
}

KERNEL ShortThenLong(volatile int* out, int n, int inner) {
#pragma unroll 1
  for (int round = 0; round < 2; ++round) {
#pragma unroll 1
    for (int i = 0; i < 1 + round * n; ++i) {
#pragma unroll 1
      for (int j = 0; j < inner; ++j) out[threadIdx.x] = j;  // @innermost
    }
  }
}

KERNEL SharedOrGlobal(int* out, int* scratch, int in_shared) {
  __shared__ int strides[32];
  strides[threadIdx.x] = 1;
  __syncthreads();
  (in_shared ? strides : scratch)[threadIdx.x] = 8;
  __syncthreads();
  out[threadIdx.x * strides[31 - threadIdx.x]] = 0;  // @by_either
}

KERNEL NamedHandOver(int* out, int* stride) {
  if (threadIdx.x == 32) *stride = 8;
  asm volatile("bar.sync 1, 64;" ::: "memory");
  if (threadIdx.x < 32) out[threadIdx.x * *stride] = 0;  // @handed_over
}

KERNEL Norm(volatile float* out, float power) {
  if (isinf(power)) out[threadIdx.x] = 0;  // @infinite
}

KERNEL RootOfZero(volatile int* out, double limit) {
  if (sqrt(1.0 * threadIdx.x) < limit) out[threadIdx.x] = 0;  // @small_root
}

KERNEL TileVote(volatile int* out) {
  const auto tile = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
  if (tile.any(threadIdx.x == 11)) out[threadIdx.x] = 0;  // @one_tile
}

KERNEL BallotOfQuarters(volatile int* out) {
  const unsigned mask = 0xffU << (threadIdx.x & 24);
  if (__ballot_sync(mask, threadIdx.x < 20) == mask) out[threadIdx.x] = 0;  // @unanimous
}

KERNEL BallotInTwoPlaces(volatile int* out) {
  unsigned votes = 0;
  if (threadIdx.x < 16) {
    out[1] = 1;
    votes = __ballot_sync(~0U, threadIdx.x > 0);
    out[2] = 1;
  } else {
    out[3] = 2;
    votes = __ballot_sync(~0U, threadIdx.x < 31) + 1;
  }
  if (votes >= 0x7ffffffe) out[threadIdx.x] = 0;  // @all_votes
}

KERNEL SharedPair(volatile int* out) {
  __shared__ volatile int pair[2];
  pair[threadIdx.x & 1] = 1 + 7 * (threadIdx.x & 1);
  __syncthreads();
  out[threadIdx.x * pair[1]] = 0;  // @by_second
}

KERNEL RankInCluster(volatile int* out) {
#if __CUDA_ARCH__ >= 900
  if (cooperative_groups::this_cluster().block_rank() == 0) out[threadIdx.x] = 0;  // @first_rank
#endif
}
