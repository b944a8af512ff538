// What the test programs share. A program is a set of scenarios, and its first argument picks one.
// A scenario tells the tests what it saw in lines of the form NAME=VALUE.
//
// The tests find a source line by a comment of the form "line: NAME" at its end.

#ifndef WARPLINE_TESTS_GPU_PROGRAMS_SUPPORT_H_
#define WARPLINE_TESTS_GPU_PROGRAMS_SUPPORT_H_

#include <cuda.h>
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

// Defines the scenario `name`. Its body sees the program's second argument, or 0, as `number`.
#define SCENARIO(name)                                                   \
  static void Scenario_##name(long number);                              \
  static const bool kAdded_##name = AddScenario(#name, Scenario_##name); \
  static void Scenario_##name([[maybe_unused]] long number)

// Ends the program unless a call of any CUDA library returns 0.
#define CHECK(call) CheckStatus(static_cast<int>(call), #call, __FILE__, __LINE__)

// A function of the driver. The programs do not link it, so that they start without one.
#define DRIVER(name) reinterpret_cast<decltype(&name)>(DriverFunction(#name))

bool AddScenario(const char* name, void (*run)(long));
void CheckStatus(int status, const char* call, const char* file, int line);
void* DriverFunction(const char* name, unsigned flags = cudaEnableLegacyStream);

template <typename T>
void Say(const std::string& name, const T& value) {
  std::cout << name << '=' << value << std::endl;
}

inline constexpr int kBlock = 256;
inline constexpr uint64_t kMicrosecond = 1000;
inline constexpr uint64_t kMillisecond = 1000 * kMicrosecond;
// Roughly, for Scramble in each thread of FullGrid() on an H100.
inline constexpr int kStepsPerMillisecond = 60000;

// Enough blocks to occupy every SM, and few enough to run all at once.
int FullGrid();

// Zeroed, and never freed: cudaFree waits for every kernel.
template <typename T = uint32_t>
T* Allocate(size_t count = FullGrid() * kBlock) {
  T* data = nullptr;
  CHECK(cudaMalloc(&data, count * sizeof(T)));
  CHECK(cudaMemset(data, 0, count * sizeof(T)));
  CHECK(cudaDeviceSynchronize());
  return data;
}

template <typename T>
T* Upload(const std::vector<T>& values) {
  T* data = Allocate<T>(values.size());
  CHECK(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return data;
}

// A zero in the host's memory that kernels can read.
volatile uint32_t* NewHostFlag();

// CUDA loads a kernel at its first launch, which takes long and may wait for all running kernels.
template <typename... Kernels>
void Preload(Kernels... kernels) {
  cudaFuncAttributes attributes;
  (CHECK(cudaFuncGetAttributes(&attributes, kernels)), ...);
}

// Waits for the GPU, and checks the launches before.
void Finish();
// Of FullGrid() * kBlock values, once the GPU has finished.
uint64_t Checksum(const uint32_t* data);
cudaStream_t NewStream();
// The graph of what `launch` puts into the stream that it is given.
cudaGraphExec_t Capture(const std::function<void(cudaStream_t)>& launch,
                        cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal);
// The GPU's time for what `launch` puts into the default stream.
uint64_t GpuNanoseconds(const std::function<void()>& launch);
// More exact than sleeping.
void BusyWait(std::chrono::microseconds duration);
uint64_t ResidentBytes();

__device__ inline int ThreadIndex() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline uint64_t Now() {
  uint64_t nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

__device__ inline void Pass(uint64_t nanoseconds) {
  for (const uint64_t start = Now(); Now() - start < nanoseconds;) continue;
}

__device__ __forceinline__ uint32_t Scramble(uint32_t x, int steps) {
  for (int i = 0; i < steps; ++i) x = (x ^ (x >> 15)) * 0x2c1b3c6d + 1;  // line: scramble
  return x;
}

// Changes each thread's value, so that a launch that is lost or repeated shows in the checksum.
__global__ void Work(uint32_t* data, int steps);
// Takes a known time.
__global__ void Spin(uint64_t nanoseconds);
__global__ void Increment(uint32_t* counter);
// Runs until `*flag` reaches `value`. To spare the GPU it gives up after two minutes, long after
// any test's timeout.
__global__ void WaitFor(const volatile uint32_t* flag, uint32_t value);

// Launches Spin for a millisecond on every SM, `launches` times, and waits.
void SpinMilliseconds(int launches);

#endif  // WARPLINE_TESTS_GPU_PROGRAMS_SUPPORT_H_
