// host_program SCENARIO: launches kernels on the fake driver from lines that comments name.

#include <cudaProfiler.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <functional>
#include <iostream>
#include <map>
#include <string>

#include "tests/sampling/fake/app.h"
#include "tests/sampling/fake/fake_cuda.h"
#include "warpline/warpline.h"

namespace {

using fake_cuda::App;
using fake_cuda::Must;
using std::chrono::microseconds;

CUfunction the_kernel = nullptr;

// It takes the place of the runtime's function, and so is no caller.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::noinline]] void cudaLaunchKernel(CUstream stream = nullptr) {
  Must(cuLaunchKernel(the_kernel, 1, 1, 1, 128, 1, 1, 0, stream, nullptr, nullptr));
  asm volatile("");  // A call at the very end would leave no frame.
}

[[gnu::always_inline]] inline void Inlined() {
  cudaLaunchKernel();  // inlined
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these stand in for PyTorch's functions.
namespace at::_ops {
struct add__Tensor {
  [[gnu::noinline]] static void call() {
    cudaLaunchKernel();
    asm volatile("");
  }
};
}  // namespace at::_ops
namespace torch::autograd::generated {
struct MulBackward0 {
  [[gnu::noinline]] static void apply() {
    at::_ops::add__Tensor::call();
    asm volatile("");
  }
};
}  // namespace torch::autograd::generated
// NOLINTEND(readability-identifier-naming)

namespace {

void Lines(const App& /*app*/) {
  const char* volatile password = "hunter2";
  for (int i = 0; i < 30; ++i) {
    cudaLaunchKernel();         // often
    if (i % 3 == 0) Inlined();  // seldom
  }
  std::puts(password);
}

// Three lines take turns, which a sample at fixed distances could fall in step with.
void Many(const App& /*app*/) {
  fake_cuda::Define("scale", {.duration = microseconds(1)});
  for (int i = 0; i < 10'000; ++i) {
    cudaLaunchKernel();  // first of four
    for (int j = 0; j < 3; ++j) {
      cudaLaunchKernel();  // three of four
    }
  }
}

void Uneven(const App& app) {
  fake_cuda::Hold("waiter");  // Behind it, no reading is spoiled by a slow host.
  app.Launch("waiter");
  for (int i = 0; i < 20; ++i) {
    fake_cuda::Define("scale", {.duration = microseconds(100)});
    cudaLaunchKernel();  // light
    fake_cuda::Define("scale", {.duration = microseconds(900)});
    cudaLaunchKernel();  // heavy
  }
  fake_cuda::Release("waiter");
}

void Ranges(const App& /*app*/) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  std::printf("level %d\n", nvtxRangePushA("outer"));
  cudaLaunchKernel();
  nvtxRangePushW(L"caf\u00e9");
  nvtxDomainRangePushEx(domain, &event);
  cudaLaunchKernel();
  nvtxRangePop();
  cudaLaunchKernel();
  nvtxDomainRangePop(domain);
  nvtxRangePop();
  cudaLaunchKernel();
  for (int step = 0; step < 150; ++step) {
    const warpline::Range range("step " + std::to_string(step));
    cudaLaunchKernel();
  }
}

void Graph(const App& app) {
  CUstream stream = app.NewStream();
  CUgraph graph = nullptr;
  Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  {
    const warpline::Range range("layer");
    cudaLaunchKernel(stream);  // captured
  }
  Must(cuStreamEndCapture(stream, &graph));
  CUgraphNode node = nullptr;
  const CUDA_KERNEL_NODE_PARAMS launch{the_kernel, 2, 1, 1, 128, 1, 1};
  Must(cuGraphAddKernelNode(&node, graph, nullptr, 0, &launch));  // by hand
  CUgraphExec executable = app.Instantiate(graph);
  Must(cuProfilerStart());
  app.Launch(executable, {.times = 2});
  const warpline::Range range("replay");
  app.Launch(executable, {.times = 5});
}

void Backward(const App& /*app*/) {
  torch::autograd::generated::MulBackward0::apply();  // backward
  asm volatile("");
}

void Api(const App& app) {
  const warpline::Range range("before the start");
  auto profiler = warpline::Profiler::Start({});
  Lines(app);
  profiler->Stop()->WriteJson(std::cerr);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, std::function<void(const App&)>> scenarios{
      {"lines", Lines}, {"many", Many},         {"uneven", Uneven}, {"ranges", Ranges},
      {"graph", Graph}, {"backward", Backward}, {"api", Api}};
  fake_cuda::UseAsCupti();
  const App app;
  the_kernel = app.Function("scale");
  scenarios.at(argc > 1 ? argv[1] : "")(app);  // main
  app.Synchronize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
