// Programs that run until a file named "stop" appears, for `warpline attach`. Each says that it is
// ready, and at the end how many rounds it made, how many went wrong and how long the longest took.

#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "support.h"

__global__ void Restart(uint32_t* data) { data[ThreadIndex()] = 1; }

__global__ void Replayed(uint64_t nanoseconds) { Pass(nanoseconds); }

__global__ void Raise(volatile uint32_t* flag, uint32_t value) {
  *flag = value;
  __threadfence_system();
}

namespace {

using Clock = std::chrono::steady_clock;
using Round = std::function<bool()>;  // Returns whether its result was right.

bool Exists(const char* file) { return access(file, F_OK) == 0; }

// Repeats each round on a thread of its own. Meanwhile this thread calls `glance` now and then.
void Serve(
    const std::vector<Round>& rounds, const std::function<void()>& glance = [] {}) {
  std::atomic<bool> stopping = false;
  std::atomic<uint64_t> made = 0, wrong = 0;
  std::vector<Clock::duration> longest(rounds.size());
  std::vector<std::thread> threads;
  for (const Round& round : rounds) wrong += !round();
  for (size_t i = 0; i < rounds.size(); ++i) {
    threads.emplace_back([&, i] {
      CHECK(cudaSetDevice(0));
      for (; !stopping; ++made) {
        const Clock::time_point begin = Clock::now();
        wrong += !rounds[i]();
        longest[i] = std::max(longest[i], Clock::now() - begin);
      }
    });
  }
  glance();
  Say("ready", getpid());
  for (; !Exists("stop"); usleep(2000)) {
    glance();
    if (!Exists("measure")) continue;
    Say("heap_bytes", mallinfo2().uordblks + mallinfo2().hblkhd);
    Say("resident_bytes", ResidentBytes());
    unlink("measure");
  }
  stopping = true;
  for (std::thread& thread : threads) thread.join();
  Say("rounds", made);
  Say("wrong", wrong);
  Say("longest_round_ms",
      *std::max_element(longest.begin(), longest.end()) / std::chrono::milliseconds(1));
}

enum class Way { kDirect, kOldGraph, kNewGraph };

// Each round computes the same values, and any launch that is lost or repeated changes them.
Round Computation(Way way) {
  uint32_t* const data = Allocate();
  const cudaStream_t stream = NewStream();
  const auto launch = [data](cudaStream_t into) {
    Restart<<<FullGrid(), kBlock, 0, into>>>(data);
    for (int i = 0; i < 10; ++i) Work<<<FullGrid(), kBlock, 0, into>>>(data, 1000);
  };
  // Copies to pageable memory from several threads would starve the calls that make graphs.
  std::array<uint32_t, kBlock>* values = nullptr;
  CHECK(cudaMallocHost(&values, sizeof(*values)));
  const auto result = [=] {
    CHECK(cudaMemcpyAsync(values, data, sizeof(*values), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    return *values;
  };
  launch(stream);
  return [=, expected = result(), old = way == Way::kOldGraph ? Capture(launch) : nullptr] {
    const cudaGraphExec_t graph = way == Way::kNewGraph ? Capture(launch) : old;
    graph == nullptr ? launch(stream) : CHECK(cudaGraphLaunch(graph, stream));
    const bool right = result() == expected;
    if (way == Way::kNewGraph) CHECK(cudaGraphExecDestroy(graph));
    return right;
  };
}

}  // namespace

SCENARIO(serve_launches) { Serve({Computation(Way::kDirect)}); }

SCENARIO(serve_everything) {
  Serve({Computation(Way::kDirect), Computation(Way::kDirect), Computation(Way::kOldGraph),
         Computation(Way::kNewGraph), Computation(Way::kNewGraph)});
}

// One block for 200 us at a time, which samples alone cannot tell from a full grid for less time.
SCENARIO(serve_old_graph) {
  const cudaGraphExec_t graph = Capture([](cudaStream_t stream) {
    for (int i = 0; i < 5; ++i) Replayed<<<1, 32, 0, stream>>>(200 * kMicrosecond);
  });
  Serve({[=] {
    CHECK(cudaGraphLaunch(graph, nullptr));
    Finish();
    return true;
  }});
}

// The driver's queue is always full, which is about 0.5 s of work.
SCENARIO(serve_never_idle) {
  Serve({[] {
    Spin<<<FullGrid(), kBlock>>>(500 * kMicrosecond);
    return cudaGetLastError() == cudaSuccess;
  }});
}

// A capture is open, or with `number` a persistent kernel runs, while a file named "hinder" exists.
SCENARIO(serve_hindered) {
  const cudaStream_t stream = NewStream();
  volatile uint32_t* const flag = NewHostFlag();
  Preload(WaitFor, Spin);
  int hindered = 0;
  Serve({Computation(Way::kDirect)}, [&] {
    if (hindered == Exists("hinder")) return;
    hindered = !hindered;
    if (number != 0) {
      hindered ? WaitFor<<<1, 1, 0, stream>>>(flag, *flag + 1) : void(*flag = *flag + 1);
    } else if (hindered) {
      CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
      Spin<<<1, 1, 0, stream>>>(0);
    } else {
      cudaGraph_t graph;
      CHECK(cudaStreamEndCapture(stream, &graph));
    }
    Say("hindered", hindered);
  });
}

// Half of the time, a kernel waits for a launch that has yet to be made.
SCENARIO(serve_handshakes) {
  const cudaStream_t waiting = NewStream(), raising = NewStream();
  uint32_t* const flag = Allocate(1);
  Preload(WaitFor, Raise);
  Serve({[=, round = 0U]() mutable {
    WaitFor<<<1, 1, 0, waiting>>>(flag, ++round);
    BusyWait(std::chrono::microseconds(300));
    Raise<<<1, 1, 0, raising>>>(flag, round);
    CHECK(cudaStreamSynchronize(waiting));
    BusyWait(std::chrono::microseconds(300));
    return true;
  }});
}

// Two processes, each of whose kernels waits for one of the other's.
SCENARIO(serve_ranks) {
  auto* const flags = static_cast<volatile uint32_t*>(
      mmap(nullptr, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const int rank = fork() == 0;
  setenv("RANK", rank == 0 ? "0" : "1", 1);
  CHECK(cudaHostRegister(const_cast<uint32_t*>(flags), getpagesize(), cudaHostRegisterMapped));
  Preload(WaitFor, Raise);
  Serve({[=, round = 0U]() mutable {
    Raise<<<1, 1>>>(flags + rank, ++round);
    WaitFor<<<1, 1>>>(flags + 1 - rank, round);
    Finish();
    return true;
  }});
  flags[rank] = UINT32_MAX;  // The other may have begun one more round.
  int status = 0;
  if (rank == 0) wait(&status);
  CHECK(status);
}
