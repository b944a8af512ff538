// Small kernels that each show a rule of counting: what a request costs for some pattern of lanes,
// or when the threads of a warp part and meet again. Most run as a single warp, so the counts of a
// line are those of one request. The results that they compute mean nothing.
//
// Every kernel takes `zero`, which is 0. Adding it to an address keeps the compiler from merging or
// dropping accesses.

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "accesses.cuh"

// Each line is a pattern: the element that a lane accesses, and whether it takes part.
template <typename Access>
__global__ void Lanes(char* buffer, int zero) {
  alignas(16) char local[kLocalBytes];
  Access access(buffer, zero, local);
  if (zero != 0) local[zero] = *buffer;       // Or loads from it would be undefined, and dropped.
  constexpr int kRow = 128 / Access::kBytes;  // The elements in a row of all 32 banks.
  const int lane = threadIdx.x;

  access(lane);
  access(31 - lane);
  access(lane + 1);
  access(lane + kRow / 2);
  access(lane ^ 1);
  access(lane * 2);
  access(lane * 3);
  access(lane * 4);
  access(lane * 8);
  access(lane * kRow);
  access(lane * (kRow + 1));
  access(lane % 4 * 8 + lane / 4);
  access(lane % 2 * 16 + lane / 2);

  // Lanes that share an address.
  access(0);
  access(lane / 2);
  access(lane / 4);
  access(lane / 8);
  access(lane / 16);
  access(lane % 2);
  access(lane % 4);
  access(lane % 8);
  access(lane % 16);
  access(lane & ~1);
  access(lane & ~2);
  access(lane & ~4);
  access(lane / 4 * 2 + lane % 2);
  access(lane / 4 * 2 + (lane + lane / 2) % 2);
  access((lane + 1) / 2);
  access(lane / 3);
  access(lane / 2 * kRow);
  access(lane / 8 * kRow);
  access(lane / 16 * kRow);
  access(lane % 2 * kRow);
  access(lane % 4 * kRow);
  access(lane % 16 * kRow);

  // Parts of a warp that follow different patterns.
  access(lane < 16 ? lane / 2 : lane);
  access(lane < 16 ? lane / 2 : lane / 4 * 2 + lane % 2);
  access(lane < 8 ? lane / 2 : lane < 16 ? lane / 4 * 2 + lane % 2 : lane / 2);
  access(lane == 31 ? 16 : lane / 2);
  access(lane < 8 ? lane * kRow : lane);

  // Partial warps.
  access(lane, lane < zero);
  access(lane, lane == 5);
  access(lane, lane < 4);
  access(lane, lane < 8);
  access(lane, lane < 11);
  access(lane, lane < 16);
  access(lane, lane >= 20);
  access(lane, lane % 2 == 0);
  access(lane, lane % 4 < 2);
  access(lane, lane % 8 == 0);
  access(lane, lane % 16 == 0);
  access(lane, lane % 16 < 4);
  access(lane, lane % 16 < 8);
  access(lane / 2, lane % 2 == 0);
  access(lane / 2, lane < 16);
  access(lane * kRow, lane < 3);
  access(lane * kRow, lane % 8 == 0);
  access(0, lane % 3 == 0);

  // Many random patterns, which test a rule that was fitted to those above.
#pragma unroll 1
  for (int i = 0; i < 64; ++i) {
    access(Hash(i, lane) % 4);
    access(Hash(i, lane) % 32);
    access(Hash(i, lane) % 512);
    access(Hash(i, lane / 2) % 32);
    access(Hash(i, lane & ~2) % 32);
    access(Hash(i, lane) % 64, Hash(lane, i) % 2 == 0);
    access(Hash(i, lane) % 64, Hash(lane, i) % 8 == 0);
  }
  access.Finish();
}

// The same for instructions that every lane must execute. An element is a row of a matrix.
template <typename Access>
__global__ void Rows(char* buffer, int zero) {
  Access access(buffer, zero);
  const int lane = threadIdx.x;
  access(lane);
  access(lane + 1);
  access(0);
  access(lane / 2);
  access(lane % 8);
  access(lane * 2);
  access(lane * 4);
  access(lane * 8);
  access(lane * 9);
  access(lane * 8 + lane % 8);
  access(lane / 2 * 8);
  access(lane < 8 ? lane : lane * 8);
  access(lane < 16 ? lane : lane * 8);
#pragma unroll 1
  for (int i = 0; i < 64; ++i) access(Hash(i, lane) % 64);
  access.Finish();
}

// Asynchronous copies whose source and destination follow different patterns, or that fill with
// zeros.
template <int kBytes, bool kBypass>
__global__ void Copies(char* buffer, int zero) {
  AsyncCopy<kBytes, kBypass> copy(buffer, zero);
  constexpr int kRow = 128 / kBytes;
  const int lane = threadIdx.x;
  copy.FromTo(lane, lane, kBytes);
  copy.FromTo(lane + 1, lane, kBytes);
  copy.FromTo(lane * 2, lane, kBytes);
  copy.FromTo(lane * kRow, lane, kBytes);
  copy.FromTo(lane / 4 * 4 * kRow + lane % 4, lane, kBytes);
  copy.FromTo(0, lane, kBytes);
  copy.FromTo(lane, lane + 1, kBytes);
  copy.FromTo(lane, lane * 2, kBytes);
  copy.FromTo(lane, lane * kRow, kBytes);
  copy.FromTo(lane, lane ^ (lane / 8), kBytes);
  copy.FromTo(lane, lane, zero);
  copy.FromTo(lane, lane, kBytes / 2 + zero);
  copy.FromTo(lane, lane, lane < 8 ? kBytes : 0);
  copy.FromTo(lane * kRow, lane, lane % 2 == 0 ? kBytes : 0);
  copy.FromTo(lane, lane * kRow, lane % 2 == 0 ? kBytes : 0);

  // Tiles as matrix products lay them out: padded, swizzled, or shifted against their source.
  copy.FromTo(lane + 2, lane, kBytes);
  copy.FromTo(lane + 3, lane, kBytes);
  copy.FromTo(lane + 4, lane, kBytes);
  copy.FromTo(lane, lane + 2, kBytes);
  copy.FromTo(lane, lane + 5, kBytes);
  copy.FromTo(lane / 2 * 64 + lane % 2, lane / 2 * 3 + lane % 2, kBytes);
  copy.FromTo(lane / 4 * 64 + lane % 4, lane / 4 * 5 + lane % 4, kBytes);
  copy.FromTo(lane / 8 * 64 + lane % 8, lane / 8 * 9 + lane % 8, kBytes);
  copy.FromTo(lane / 8 * 64 + lane % 8, lane / 8 * 10 + lane % 8, kBytes);
  copy.FromTo(lane / 16 * 64 + lane % 16, lane / 16 * 17 + lane % 16, kBytes);
  copy.FromTo(lane / 2 * 64 + lane % 2, lane ^ (lane / 8 % 2), kBytes);
  copy.FromTo(lane / 4 * 64 + lane % 4, lane ^ (lane / 8), kBytes);
  copy.FromTo(lane / 8 * 64 + lane % 8, lane ^ (lane / 8 + 4), kBytes);
  copy.FromTo(lane / 8 * 64 + lane % 8, lane % 8 * 4 + lane / 8, kBytes);
  copy.FromTo(lane, 31 - lane, kBytes);
#pragma unroll 1
  for (int i = 0; i < 64; ++i) copy.FromTo(Hash(i, lane) % 64, lane, kBytes);
#pragma unroll 1
  for (int i = 0; i < 64; ++i) copy.FromTo(lane, (lane * (2 * i + 1) + i) % 64, kBytes);
  copy.Finish();
}

// One generic access whose lanes go to different kinds of memory.
__global__ void MixedSpaces(char* buffer, int zero) {
  __shared__ int shared[64];
  int local[16];
  const int lane = threadIdx.x;
  int* const global = reinterpret_cast<int*>(buffer);
  int* const two = Opaque(lane < 16 ? global + lane : shared + lane, zero);
  int* const three = Opaque(lane % 4 == 0 ? local + lane % 16 : two, zero);
  *two = lane;
  three[zero] = lane;
  global[64 + lane] = two[2 * zero];
  global[128 + lane] = three[3 * zero];
}

__global__ void BulkCopies(char* buffer, int zero) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(8) uint64_t arrived;
  const uint32_t barrier = SharedAddress(&arrived);
  const uint32_t tile = SharedAddress(SharedBuffer());
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier));
    asm volatile("fence.proxy.async;");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 4112;" ::"r"(barrier));
    BulkLoad(tile, buffer + zero, 4096, barrier);
    BulkLoad(tile + 4096, buffer + 4112, 16, barrier);
  }
  __syncwarp();
  while (!HasArrived(barrier)) continue;
  buffer[16384 + threadIdx.x] = SharedBuffer()[threadIdx.x];
  if (threadIdx.x == 0) {
    BulkStore(buffer + 8192, tile, 2048);
    asm volatile("cp.async.bulk.commit_group;");
    asm volatile("cp.async.bulk.wait_group 0;");
  }
#endif
}

// Work that the compiler cannot turn into predicated instructions.
__device__ __forceinline__ void Work(char* buffer, int rounds) {
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) static_cast<volatile char*>(buffer)[threadIdx.x] = i;
}

__global__ void Shuffles(char* buffer, int zero) {
  const int lane = threadIdx.x;
  buffer[32 * __shfl_sync(~0U, lane, 3 + zero)] = 1;
  buffer[32 * __shfl_up_sync(~0U, lane, 5)] = 2;
  buffer[32 * __shfl_down_sync(~0U, lane, 3, 8)] = 3;
  buffer[32 * __shfl_xor_sync(~0U, lane / 2, 9, 16)] = 4;
  buffer[32 * __popc(__ballot_sync(~0U, lane % 3 == zero) >> lane)] = 5;
  buffer[32 * __ffs(__match_any_sync(~0U, lane / 5))] = 6;
#if __CUDA_ARCH__ >= 800
  buffer[32 * (lane % __reduce_add_sync(~0U, lane < 7))] = 7;
#endif
}

__global__ void NestedBranches(char* buffer, int zero) {
  const int lane = threadIdx.x;
  if (lane < 20) {
    Work(buffer, 2 + zero);
    if (lane % 2 == 0) Work(buffer + 32, 3 + zero);
    Work(buffer + 64, 1 + zero);
  } else {
    Work(buffer + 96, lane - 20);
  }
  if (lane % 8 == 7) return;
  Work(buffer + 128, 2 + zero);
}

__global__ void Breaks(char* buffer, int zero) {
  const int lane = threadIdx.x;
#pragma unroll 1
  for (int i = 0; i < 12 + zero; ++i) {
    if (Hash(i, lane) % 2 == 0) {
      Work(buffer, 1 + zero);
      if (Hash(lane, i) % 4 == 0) break;
      if (Hash(lane, i) % 4 == 1) continue;
      if (Hash(lane, i) % 32 == 2) return;
      Work(buffer + 32, 1 + zero);
    }
    Work(buffer + 64, 1 + zero);
  }
  Work(buffer + 96, 2 + zero);
}

// Lanes meet at a __syncwarp or a shuffle that they reach by different ways, or with part of a
// warp.
__global__ void WarpSyncs(char* buffer, int zero) {
  const int lane = threadIdx.x;
  if (lane < 12 + zero) {
    Work(buffer, 2 + zero);
    __syncwarp();
    Work(buffer + 32, 1 + zero);
  } else {
    __syncwarp();
    Work(buffer + 64, 3 + zero);
  }
  Work(buffer + 96, lane % 4);
  __syncwarp(lane < 16 ? 0xffff : 0xffff0000);
  buffer[128 + lane] = __shfl_xor_sync(0xffU << (lane & 24), lane, 1);
  if (lane % 2 == zero) buffer[160 + lane] = __shfl_down_sync(0x55555555, lane, 2);
  Work(buffer + 192, 1 + zero);
}

// The compiler cannot tell that whole warps take the branch, so it tests for that before a shuffle.
__global__ void ShufflesUnderABranch(char* buffer, int zero) {
  int value = threadIdx.x;
#pragma unroll 1
  for (int i = threadIdx.x / 32; i < 3 + zero; ++i) value += __shfl_xor_sync(~0U, value, 1);
  if (threadIdx.x % 2 == zero) {
    Work(buffer, 1 + zero);
    value += __shfl_xor_sync(~0U, value, 2);
  } else {
    value -= __shfl_xor_sync(~0U, value, 2);
    Work(buffer + 64, 2 + zero);
  }
  buffer[128 + threadIdx.x] = value;
}

// Each tile of eight lanes votes by itself, some of them inside a branch.
__global__ void TileVotes(char* buffer, int zero) {
  const int lane = threadIdx.x;
  const uint32_t tile = 0xffU << (lane & 24);
  if (__any_sync(tile, lane == 9 + zero)) Work(buffer, 2 + zero);
  if (lane >= 16 + zero) Work(buffer + 32, __popc(__ballot_sync(tile, lane % 3 == 0)));
  buffer[128 + lane] = __all_sync(tile, lane < 20 + zero);
}

__global__ void Barriers(char* buffer, int zero) {
  Work(buffer, threadIdx.x % 3 + zero);
  __syncthreads();
  if (threadIdx.x >= 70) return;
  Work(buffer + 128, __syncthreads_count(threadIdx.x % 16 == 0));
}

__device__ __noinline__ int Leaf(char* buffer, int rounds) {
  if (rounds == 1) return 0;
  Work(buffer, rounds);
  return rounds;
}

__device__ __noinline__ int Recurse(char* buffer, int depth) {
  if (depth <= 0) return 1;
  const int below = Recurse(buffer, depth - 1);
  Work(buffer, below);
  return below + 1;
}

__global__ void Calls(char* buffer, int zero) {
  const int lane = threadIdx.x;
  int sum = Leaf(buffer, 2 + zero);
  sum += Leaf(buffer, lane % 3);
  if (lane < 10) sum += Leaf(buffer + 32, 2);
  sum += Recurse(buffer + 64, lane % 4);
  sum += (int64_t{lane} << (lane + 10)) / (lane + 3 + zero);  // Only some lanes need the helper.
  buffer[128 + lane] = sum;
}

__global__ void CallsThroughPointers(char* buffer, int zero) {
  const auto function = threadIdx.x % 3 == zero ? Leaf : Recurse;
  buffer[128 + threadIdx.x] = Opaque(function, zero)(buffer, 2);
}

template <int kLanesForEachCase>
__global__ void Switch(char* buffer, int zero) {
  volatile char* const out = buffer + threadIdx.x;
#pragma unroll 1
  for (int i = 0; i < 4 + zero; ++i) {
    // clang-format off
    switch ((threadIdx.x / kLanesForEachCase + i) % 12) {
      case 0: Work(buffer, 1 + zero); break;
      case 1: out[32] = 1; break;
      case 2: out[64] = out[0]; [[fallthrough]];
      case 3: Work(buffer + 96, 2 + zero); break;
      case 4: out[128] = out[32] * 3; break;
      case 5: out[160] = out[64] / 5; break;
      case 6: out[192] = 6; out[0] = 2; break;
      case 7: out[224] = out[96] ^ 7; break;
      case 8: continue;
      case 9: out[256] = out[128] + out[0]; break;
      default: out[288] = 9;
    }
    // clang-format on
    out[320] = i;
  }
}

// The compiler seldom makes a table of jumps from a switch, so this kernel asks for one.
template <int kLanesForEachCase>
__global__ void JumpTable(char* buffer, int zero) {
  asm volatile(R"({
    targets: .branchtargets first, second, third, fourth, end;
    brx.idx %0, targets;
    first: st.volatile.u8 [%1], 1; bra end;
    second: st.volatile.u16 [%1 + 64], 2;
    third: st.volatile.u32 [%1 + 128], 3; bra end;
    fourth: st.volatile.u64 [%1 + 192], 4;
    end:
  })" ::"r"((threadIdx.x / kLanesForEachCase + 1) % 5),
               "l"(buffer + 8 * threadIdx.x));
  Work(buffer, 1 + zero);
}

namespace {

void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::cerr << "CUDA failed: " << cudaGetErrorString(error) << '\n';
  std::exit(EXIT_FAILURE);
}

template <typename... Kernels>
void Run(char* buffer, int threads, Kernels... kernels) {
  for (const auto kernel : {kernels...}) {
    kernel<<<1, threads, kSharedBytes>>>(buffer, 0);
    Check(cudaGetLastError());
    Check(cudaDeviceSynchronize());
  }
}

template <Space kSpace, int... kBytes>
void RunLoadsAndStores(char* buffer) {
  Run(buffer, 32, Lanes<Load<kSpace, kBytes>>..., Lanes<Store<kSpace, kBytes>>...);
}

}  // namespace

int main() {
  char* buffer = nullptr;
  Check(cudaMalloc(&buffer, 1 << 20));
  Check(cudaMemset(buffer, 0, 1 << 20));

  RunLoadsAndStores<Space::kGlobal, 1, 2, 4, 8, 16>(buffer);
  RunLoadsAndStores<Space::kShared, 1, 2, 4, 8, 16>(buffer);
  RunLoadsAndStores<Space::kLocal, 1, 4, 8, 16>(buffer);
  RunLoadsAndStores<Space::kGenericGlobal, 4, 16>(buffer);
  RunLoadsAndStores<Space::kGenericShared, 4, 16>(buffer);
  RunLoadsAndStores<Space::kGenericLocal, 4>(buffer);
  Run(buffer, 32, Lanes<Atomic<Space::kGlobal, Update::kAdd, int>>,
      Lanes<Atomic<Space::kGlobal, Update::kAddAndUse, int>>,
      Lanes<Atomic<Space::kGlobal, Update::kAdd, double>>,
      Lanes<Atomic<Space::kGlobal, Update::kCompareAndSwap, int>>,
      Lanes<Atomic<Space::kShared, Update::kAdd, int>>,
      Lanes<Atomic<Space::kShared, Update::kAddAndUse, int>>,
      Lanes<Atomic<Space::kShared, Update::kIncrement, int>>,
      Lanes<Atomic<Space::kShared, Update::kCompareAndSwap, int>>,
      Lanes<Atomic<Space::kShared, Update::kCompareAndSwap, unsigned long long>>,
      Lanes<Atomic<Space::kGenericGlobal, Update::kAddAndUse, int>>,
      Lanes<Atomic<Space::kGenericShared, Update::kAddAndUse, int>>);
  Run(buffer, 32, Lanes<AsyncCopy<4, false>>, Lanes<AsyncCopy<8, false>>,
      Lanes<AsyncCopy<16, false>>, Lanes<AsyncCopy<16, true>>, Copies<4, false>, Copies<8, false>,
      Copies<16, false>, Copies<16, true>);
  Run(buffer, 32, Rows<LoadMatrices<1>>, Rows<LoadMatrices<2>>, Rows<LoadMatrices<4>>,
      Rows<LoadMatrices<4, true>>, Rows<StoreMatrices<1>>, Rows<StoreMatrices<2>>,
      Rows<StoreMatrices<4>>);
  Run(buffer, 32, MixedSpaces, BulkCopies, Shuffles, NestedBranches, Breaks, WarpSyncs, Calls,
      TileVotes, CallsThroughPointers, Switch<1>, Switch<8>, JumpTable<1>, JumpTable<32>);
  Run(buffer, 64, ShufflesUnderABranch);
  Run(buffer, 100, Barriers);
  Check(cudaFree(buffer));
}
