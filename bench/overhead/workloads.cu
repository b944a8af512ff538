// The CUDA programs whose cost under a profiler overhead.py measures.

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <future>
#include <string>
#include <vector>

#include "support.h"

__global__ void Copy(const uint4* in, uint4* out) { out[ThreadIndex()] = in[ThreadIndex()]; }

__global__ void MultiplyAdd(float* data, int steps) {
  float a = data[ThreadIndex()], b = a + 1;
  for (int i = 0; i < steps; ++i) {
    a = a * 0.5f + 0.25f;
    b = b * 0.25f + 0.5f;
  }
  data[ThreadIndex()] = a + b;
}

__global__ void Tiny() {}

template <int kId>
__global__ void Stage(uint32_t* data, int steps) {
  data[ThreadIndex()] = Scramble(data[ThreadIndex()] + kId, steps);
}

__global__ void Gather(const uint32_t* index, const uint32_t* in, uint32_t* out) {
  out[ThreadIndex()] = in[index[ThreadIndex()]];
}

namespace {

// The wall time for `count` calls of `issue`, and for the GPU to finish.
int64_t WallNanoseconds(long count, const std::function<void()>& issue) {
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < count; ++i) issue();
  Finish();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

// The median of three stretches, after a warm-up that takes in the launches that are all timed.
int64_t SteadyNanoseconds(long count, const std::function<void()>& issue) {
  WallNanoseconds(12, issue);
  std::array<int64_t, 3> times;
  for (int64_t& time : times) time = WallNanoseconds(count, issue) / count;
  std::sort(times.begin(), times.end());
  return times[1];
}

// Under `warpline run` the parent is the command, whose memory counts too.
uint64_t PeakBytesWithParent() {
  rusage usage;
  CHECK(getrusage(RUSAGE_SELF, &usage));
  uint64_t total_pages = 0, resident_pages = 0;
  std::ifstream("/proc/" + std::to_string(getppid()) + "/statm") >> total_pages >> resident_pages;
  return usage.ru_maxrss * 1024 + resident_pages * getpagesize();
}

}  // namespace

// Four kinds of work that keep the GPU busy, each for about 40 ms a stretch.
SCENARIO(steady) {
  constexpr int kVectors = 1 << 25;
  uint4* vectors = Allocate<uint4>(2 * kVectors);
  float* floats = Allocate<float>();
  const std::array data{Allocate(), Allocate(), Allocate(), Allocate()};
  const std::array streams{NewStream(), NewStream(), NewStream(), NewStream()};
  const cudaGraphExec_t graph = Capture([&](cudaStream_t stream) {
    for (int node = 0; node < 20; ++node) {
      Work<<<FullGrid(), kBlock, 0, stream>>>(data[0], kStepsPerMillisecond / 50);
    }
  });
  const auto on_streams = [&](int count) {
    for (int i = 0; i < count; ++i) {
      Work<<<FullGrid() / 16, kBlock, 0, streams[i]>>>(data[i], kStepsPerMillisecond);
    }
  };
  SpinMilliseconds(30);  // Brings the clock up.

  const auto copy = [&] { Copy<<<kVectors / kBlock, kBlock>>>(vectors, vectors + kVectors); };
  Say("copy_ns", SteadyNanoseconds(100, copy));
  Say("fma_ns",
      SteadyNanoseconds(100, [&] { MultiplyAdd<<<FullGrid(), kBlock>>>(floats, 40000); }));
  const int64_t four_streams = SteadyNanoseconds(80, [&] { on_streams(4); });
  Say("streams_ns", four_streams);
  Say("streams_at_once", 4.0 * SteadyNanoseconds(10, [&] { on_streams(1); }) / four_streams);
  Say("graph_ns", SteadyNanoseconds(80, [&] { CHECK(cudaGraphLaunch(graph, nullptr)); }));
}

// A benchmark as people write them: each kernel, of about 50 us, is launched once to warm up and
// then `number` times between two events.
SCENARIO(warm_once) {
  constexpr int kThreads = 1 << 22;
  uint4* vectors = Allocate<uint4>(2 * kThreads);
  float* floats = Allocate<float>();
  std::vector<uint32_t> places(kThreads);
  for (size_t i = 0; i < places.size(); ++i) places[i] = i * 17 % kThreads;
  const uint32_t *index = Upload(places), *in = Allocate(kThreads);
  uint32_t* out = Allocate(kThreads);
  const auto time = [&](const char* name, const std::function<void()>& launch) {
    launch();
    Say(name, GpuNanoseconds([&] {
                for (long i = 0; i < number; ++i) launch();
              }) / number);
  };
  time("copy_ns", [&] { Copy<<<kThreads / kBlock, kBlock>>>(vectors, vectors + kThreads); });
  time("fma_ns", [&] { MultiplyAdd<<<FullGrid(), kBlock>>>(floats, 5000); });
  time("gather_ns", [&] { Gather<<<kThreads / kBlock, kBlock>>>(index, in, out); });
}

// `number` tiny launches, and only then the kernel of interest, Spin.
SCENARIO(launches) {
  const auto launch = [] { Tiny<<<1, 32>>>(); };
  WallNanoseconds(1000, launch);
  Say("launch_ns", WallNanoseconds(number, launch) / number);
  SpinMilliseconds(4);
}

// The same launches, in turns with a twin process that no tool sees. The cost of a launch wanders
// by more than a tool adds to it, but for both alike. The shell command in BEFORE_MEASURING runs
// beside a first stretch of launches.
SCENARIO(launches_beside_twin) {
  constexpr long kTurns = 60;
  const auto turn = [&] {
    const auto launch = [] { Tiny<<<1, 32>>>(); };
    WallNanoseconds(500, launch);  // The GPU changes over from the other process.
    return WallNanoseconds(number / kTurns, launch);
  };
  std::array<int, 2> ends;
  CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()));
  const bool is_twin = fork() == 0;
  const int other = ends[is_twin];
  close(ends[!is_twin]);
  int64_t ns = 0;
  const auto send = [&] { return write(other, &ns, sizeof(ns)) == sizeof(ns); };
  const auto receive = [&] { return read(other, &ns, sizeof(ns)) == sizeof(ns); };
  if (is_twin) {
    unsetenv("CUDA_INJECTION64_PATH");
    do ns = turn();
    while (send() && receive());
    std::_Exit(0);
  }
  turn();
  if (const char* command = std::getenv("BEFORE_MEASURING")) {
    std::future<int> status = std::async(std::launch::async, std::system, command);
    while (status.wait_for(std::chrono::seconds(0)) != std::future_status::ready) turn();
    CHECK(status.get());
  }
  CHECK(!receive());
  double own_ns = 0, twin_ns = 0;
  for (int i = 0; i < kTurns; ++i) {
    own_ns += turn();
    CHECK(!(send() && receive()));
    twin_ns += ns;
  }
  close(other);
  wait(nullptr);
  Say("launch_ns", own_ns / number);
  Say("against_twin", own_ns / twin_ns);
  SpinMilliseconds(4);
}

SCENARIO(six_kernels) {
  uint32_t* data = Allocate();
  for (const auto stage : {Stage<0>, Stage<1>, Stage<2>, Stage<3>, Stage<4>, Stage<5>}) {
    for (int i = 0; i < 10; ++i) stage<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond / 5);
  }
  Finish();
}

// The host's clock times the program's first launch, which takes about 30 ms.
SCENARIO(first_launch) {
  uint32_t* data = Allocate();
  const int grid = FullGrid();
  Say("first_ns",
      WallNanoseconds(1, [&] { Work<<<grid, kBlock>>>(data, 30 * kStepsPerMillisecond); }));
}

// Loads and unloads a small module `number` times, while sampling is on.
SCENARIO(modules) {
  std::string ptx =
      ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry Empty() { ret; }\n";
  SpinMilliseconds(4);
  CUlinkState link = nullptr;
  void* cubin = nullptr;
  size_t size = 0;
  CHECK(DRIVER(cuLinkCreate)(0, nullptr, nullptr, &link));
  CHECK(DRIVER(cuLinkAddData)(link, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "", 0, nullptr,
                              nullptr));
  CHECK(DRIVER(cuLinkComplete)(link, &cubin, &size));
  const auto load = DRIVER(cuModuleLoadData);
  const auto unload = DRIVER(cuModuleUnload);
  const double ns = WallNanoseconds(number, [&] {
    CUmodule module = nullptr;
    CHECK(load(&module, cubin));
    CHECK(unload(module));
  });
  Say("module_ms", ns / number / 1e6);
}

// Keeps the GPU busy for about `number` milliseconds, while the program itself sleeps.
SCENARIO(busy) {
  CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  uint32_t* data = Allocate();
  const auto batch = [&] {
    for (int i = 0; i < 50; ++i) Work<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond);
    Finish();
  };
  batch();
  const std::clock_t start = std::clock();
  const double seconds = WallNanoseconds(number / 50, batch) / 1e9;
  Say("cores", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / seconds);
  Say("memory_mb", PeakBytesWithParent() / 1e6);
}
