// Runs and times the kernels of the benchmark, and prints one line of JSON for each case.
//
// A pair called Name has the kernels NameBefore and NameAfter. The lines of NameBefore that hold
// the fault or that the fix changes end in "// fix: Name"; a fix to the launch as a whole is marked
// "// fix: Name launch".

#ifndef WARPLINE_BENCH_PAIRS_HARNESS_H_
#define WARPLINE_BENCH_PAIRS_HARNESS_H_

#include <cstddef>
#include <functional>

namespace pairs {

inline constexpr unsigned kAllLanes = 0xffffffff;

// Floats on the GPU, pseudo-random in [0, 1).
class Floats {
 public:
  explicit Floats(size_t size);
  Floats(const Floats&) = delete;
  Floats& operator=(const Floats&) = delete;
  ~Floats();

  operator float*() const { return data_; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }
  size_t size() const { return size_; }

 private:
  float* data_ = nullptr;
  size_t size_;
};

using Launch = std::function<void()>;

// `kind` is the finding that the fix answers. `out` is cleared before each kernel's first launch
// and summed after it, to show that the fix keeps the result.
void Pair(const char* name, const char* kind, const Floats& out, const Launch& before,
          const Launch& after);

// A kernel in which there is nothing to mend. `verdict` is what bounds it.
void Tuned(const char* name, const char* verdict, const Launch& launch);

int SmCount();

__device__ inline int GlobalThread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int GridThreads() { return gridDim.x * blockDim.x; }

__device__ inline float WarpSum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
}

// Every thread gets the sum. For one call in a kernel.
__device__ inline float BlockSum(float value) {
  __shared__ float warp_sums[32];
  const unsigned lane = threadIdx.x % 32;
  value = WarpSum(value);
  if (lane == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  return WarpSum(lane < blockDim.x / 32 ? warp_sums[lane] : 0.0f);
}

void RunMemoryPairs();
void RunArithmeticPairs();
void RunLaunchPairs();
void RunTunedKernels();
void RunHeldOutPairs();
void RunOldSolver();
void RunNewSolver();

}  // namespace pairs

#endif  // WARPLINE_BENCH_PAIRS_HARNESS_H_
