// Programs whose launches are known in number and length.

#include <cuda_profiler_api.h>

#include "support.h"

// Each way has its own power of two, so a wrong total tells which one was missed.
SCENARIO(every_way_to_launch) {
  uint64_t nanoseconds = 500 * kMicrosecond;
  void* arguments[] = {&nanoseconds};
  const unsigned grid = FullGrid();
  CHECK(cudaSetDevice(0));
  CUfunction function;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(Spin)));
  const auto per_thread_launch = reinterpret_cast<decltype(&cuLaunchKernel)>(
      DriverFunction("cuLaunchKernel", cudaEnablePerThreadDefaultStream));
  const CUlaunchConfig config{grid, 1, 1, kBlock, 1, 1};
  const cudaGraphExec_t graph = Capture([&](cudaStream_t stream) {
    for (int node = 0; node < 2; ++node) Spin<<<grid, kBlock, 0, stream>>>(nanoseconds);
  });

  Spin<<<grid, kBlock>>>(nanoseconds);
  for (int i = 0; i < 2; ++i) {
    CHECK(DRIVER(cuLaunchKernel)(function, grid, 1, 1, kBlock, 1, 1, 0, 0, arguments, nullptr));
  }
  for (int i = 0; i < 4; ++i) {
    CHECK(DRIVER(cuLaunchKernelEx)(&config, function, arguments, nullptr));
  }
  for (int i = 0; i < 8; ++i) CHECK(cudaLaunchCooperativeKernel(Spin, grid, kBlock, arguments));
  for (int i = 0; i < 16; ++i) {
    CHECK(per_thread_launch(function, grid, 1, 1, kBlock, 1, 1, 0, 0, arguments, nullptr));
  }
  for (int i = 0; i < 32 / 2; ++i) CHECK(cudaGraphLaunch(graph, nullptr));
  Finish();
}

// Many tiny launches, then Spin for 1, 2 ... 10 ms, each followed by Work. The Spins of 4 to 7 ms
// lie between cudaProfilerStart and cudaProfilerStop.
SCENARIO(phases) {
  uint32_t* data = Allocate();
  for (int i = 0; i < 5000; ++i) Increment<<<1, 1>>>(data);
  for (int i = 1; i <= 10; ++i) {
    if (i == 4) CHECK(cudaProfilerStart());
    Spin<<<FullGrid(), kBlock>>>(i * kMillisecond);
    Work<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond / 10);
    Finish();
    if (i == 7) CHECK(cudaProfilerStop());
  }
}

// Each start comes while a long launch from before it is still running.
SCENARIO(start_over_running_work) {
  for (int i = 0; i < 3; ++i) {
    Spin<<<FullGrid(), kBlock>>>(20 * kMillisecond);
    CHECK(cudaProfilerStart());
    Spin<<<FullGrid(), kBlock>>>(2 * kMillisecond);
    CHECK(cudaProfilerStop());
  }
  Finish();
}

SCENARIO(one_launch) {
  uint32_t* data = Allocate();
  Work<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond);
  Say("checksum", Checksum(data));
  Say("warps", FullGrid() * kBlock / 32);
}

SCENARIO(one_tiny_launch) {
  Increment<<<1, 1>>>(Allocate(1));
  Finish();
}

// `number` launches of a millisecond.
SCENARIO(spin) { SpinMilliseconds(number); }

template <typename Inner>
struct AnotherLayerOfAnExpressionTemplate {};

template <int kDepth>
struct Layers {
  using Type = AnotherLayerOfAnExpressionTemplate<typename Layers<kDepth - 1>::Type>;
};

template <>
struct Layers<0> {
  using Type = float;
};

template <typename Expression>
__global__ void LongName() {
  Pass(kMillisecond);
}

namespace {
__global__ void Twin() { Pass(kMillisecond); }
}  // namespace

void LaunchOtherTwin();  // In lines.cu. It takes twice as long.

SCENARIO(hard_names) {
  for (int i = 0; i < 5; ++i) {
    LongName<Layers<60>::Type><<<FullGrid(), kBlock>>>();
    Twin<<<FullGrid(), kBlock>>>();
    LaunchOtherTwin();
  }
  Finish();
}
