// Programs that use warpline's API. They save their profiles in the working folder.

#include <nvrtc.h>
#include <warpline/warpline.h>

#include <thread>
#include <vector>

#include "support.h"

__global__ void Gather(const uint32_t* index, uint32_t* data) { ++data[index[ThreadIndex()]]; }

namespace {

using warpline::Collect;
using warpline::Profile;
using warpline::Profiler;
using warpline::Result;

void Save(const Result<Profile>& profile, const std::string& name) {
  const warpline::Status status = profile ? profile->Save(name + ".wlp") : profile.status();
  if (!status) std::cerr << name << ": " << status.code << ": " << status.message << std::endl;
}

void Record(const std::string& name, const warpline::Options& options,
            const std::function<void()>& work) {
  auto profiler = Profiler::Start(options);
  work();
  Save(profiler->Stop(), name);
}

// Compiles `source` under NVRTC's default name for a program, and loads its kernel `name`.
CUfunction Compile(const std::string& source, const char* name, bool with_lines) {
  cudaDeviceProp gpu;
  CHECK(cudaGetDeviceProperties(&gpu, 0));
  const std::string architecture = "-arch=sm_" + std::to_string(10 * gpu.major + gpu.minor);
  const char* options[] = {architecture.c_str(), "-lineinfo"};
  nvrtcProgram program;
  CHECK(nvrtcCreateProgram(&program, source.c_str(), nullptr, 0, nullptr, nullptr));
  CHECK(nvrtcCompileProgram(program, with_lines ? 2 : 1, options));
  size_t size = 0;
  CHECK(nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  CHECK(nvrtcGetCUBIN(program, cubin.data()));
  CHECK(nvrtcDestroyProgram(&program));
  CUmodule module;
  CHECK(DRIVER(cuModuleLoadData)(&module, cubin.data()));
  CUfunction function;
  CHECK(DRIVER(cuModuleGetFunction)(&function, module, name));
  return function;
}

// A kernel whose time is all on line `hot_line`, from 3, which ends in a comment with its name.
std::string KernelSource(const std::string& name, int hot_line) {
  return "extern \"C\" __global__ void " + name + "(unsigned* data) {\n" +
         "  unsigned x = data[threadIdx.x];" + std::string(hot_line - 2, '\n') +
         "  for (int i = 0; i < 20000; ++i) x = (x ^ (x >> 15)) * 77777;  // Text of " + name +
         "\n  data[blockIdx.x * blockDim.x + threadIdx.x] = x;\n}\n";
}

}  // namespace

// 5 launches, 20 between Start and Stop, and 7 more.
SCENARIO(middle) {
  SpinMilliseconds(5);
  Record("api", {}, [] { SpinMilliseconds(20); });
  SpinMilliseconds(7);
}

SCENARIO(reset_after_stop) {
  for (const char* name : {"first", "second"}) {
    Record(name, {}, [] { SpinMilliseconds(20); });
    CHECK(cudaDeviceReset());
  }
}

SCENARIO(reset_after_run_twice) {
  for (const char* name : {"first", "second"}) {
    Save(Profiler::RunTwice([] { SpinMilliseconds(2); }), name);
    CHECK(cudaDeviceReset());
  }
}

// A gather that is launched once, from memory that was allocated and filled before the start.
SCENARIO(gather_once) {
  std::vector<uint32_t> places(FullGrid() * kBlock);
  for (size_t i = 0; i < places.size(); ++i) places[i] = 8 * i;
  const uint32_t* index = Upload(places);
  uint32_t* data = Allocate(8 * places.size());
  for (const Collect collect : {Collect::kLines, Collect::kTimeline}) {
    warpline::Options options;
    options.collect = collect;
    Record(collect == Collect::kLines ? "lines" : "timeline", options,
           [&] { Gather<<<FullGrid(), kBlock>>>(index, data); });
  }
}

SCENARIO(graph_between_recordings) {
  uint32_t* data = Allocate();
  Record("first", {}, [] { SpinMilliseconds(5); });
  const cudaGraphExec_t graph = Capture([&](cudaStream_t stream) {
    Work<<<FullGrid(), kBlock, 0, stream>>>(data, kStepsPerMillisecond);
  });
  CHECK(cudaGraphLaunch(graph, nullptr));
  Record("second", {}, [&] {
    for (int i = 0; i < 10; ++i) CHECK(cudaGraphLaunch(graph, nullptr));
  });
}

SCENARIO(before_cuda) {
  Record("api", {}, [] { SpinMilliseconds(20); });
}

SCENARIO(after_graph_has_run) {
  uint32_t* data = Allocate();
  const auto launch = [&](cudaStream_t stream) {
    Work<<<FullGrid(), kBlock, 0, stream>>>(data, kStepsPerMillisecond / 2);
  };
  const cudaGraphExec_t graph = Capture(launch);
  CHECK(cudaGraphLaunch(graph, nullptr));
  Finish();
  Record("replays", {}, [&] {
    for (int i = 0; i < 10; ++i) CHECK(cudaGraphLaunch(graph, nullptr));
  });
  Record("launches", {}, [&] {
    for (int i = 0; i < 10; ++i) launch(nullptr);
  });
  Say("checksum", Checksum(data));
}

// An empty recording, then `number` real ones.
SCENARIO(many_recordings) {
  Record("empty", {}, [] {});
  int right = 0;
  for (int i = 0; i < number; ++i) {
    const uint64_t launches = 4 + i % 3;
    auto profiler = Profiler::Start({});
    SpinMilliseconds(launches);
    const auto profile = profiler->Stop();
    const auto& kernels = profile->kernels();
    const bool is_right = kernels.size() == 1 && kernels[0].launches == launches &&
                          kernels[0].cost.samples > 0 && kernels[0].counted_shape.has_value();
    if (!is_right && right == i) Save(profile, "first_wrong");
    right += is_right;
    if (i == 2) Say("early_bytes", ResidentBytes());
  }
  Say("late_bytes", ResidentBytes());
  Say("right", right);
}

// CUPTI's trace can be switched on only before its sampling is.
SCENARIO(changing_modes) {
  int index = 0;
  for (const Collect collect :
       {Collect::kTimeline, Collect::kLines, Collect::kTimeline, Collect::kSamples}) {
    warpline::Options options;
    options.collect = collect;
    Record("mode" + std::to_string(index++), options, [] { SpinMilliseconds(20); });
  }
}

SCENARIO(selection) {
  uint32_t* data = Allocate();
  warpline::Options options;
  options.kernel = "^Spin";
  options.skip = 2;
  options.launches = 5;
  Record("api", options, [&] {
    Work<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond);
    SpinMilliseconds(20);
  });
}

SCENARIO(run_twice) {
  uint32_t* data = Allocate();
  int calls = 0;
  const auto work = [&] {
    Work<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond);
    ++calls;
  };
  Save(Profiler::RunTwice(work), "api");
  Say("calls", calls);
  Say("warps", FullGrid() * kBlock / 32);
}

SCENARIO(stop_beside_endless_kernel) {
  const uint32_t* flag = Allocate(1);
  Record("api", {}, [&] {
    SpinMilliseconds(20);
    WaitFor<<<1, 32>>>(flag, 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(500));  // CUPTI lags by up to 300 ms.
  });
}

// Two programs of one name with line tables, and one without.
SCENARIO(compiled_at_run_time) {
  uint32_t* data = Allocate();
  void* arguments[] = {&data};
  auto profiler = Profiler::Start({});
  const auto run = [&](const char* name, int hot_line, bool with_lines) {
    const std::string source = KernelSource(name, hot_line);
    if (with_lines) profiler->AddSource({"default_program", source, name});
    const CUfunction kernel = Compile(source, name, with_lines);
    for (int i = 0; i < 10; ++i) {
      CHECK(DRIVER(cuLaunchKernel)(kernel, FullGrid(), 1, 1, kBlock, 1, 1, 0, 0, arguments, 0));
    }
  };
  run("First", 3, true);
  run("Second", 6, true);
  run("Lineless", 3, false);
  Save(profiler->Stop(), "api");
}
