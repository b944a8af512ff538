// Kernels that end only once a later launch has run, or once the host has seen a later launch
// return. A profiler that holds a launch back, or waits for the GPU inside one, makes them time
// out.

#include <array>
#include <vector>

#include "support.h"
#include "waits.h"

// Each case has kernels of its own, since a profiler treats a kernel's first launches specially.
template <int kCase>
__global__ void Await(const volatile uint32_t* flag, uint32_t value, uint32_t* timeouts) {
  const uint64_t deadline = Now() + 1500 * kMillisecond;
  while (*flag < value && Now() < deadline) __nanosleep(1000);
  if (*flag < value) atomicAdd(timeouts, 1);
}

// What it loads decides an address, so a profiler that counts it wants to copy its input.
template <int kCase>
__global__ void Chase(uint32_t* links) {
  links[ThreadIndex()] = links[links[ThreadIndex()]];
}

template <int kCase>
__global__ void Raise(uint32_t* flag, const uint32_t* index) {
  atomicAdd(flag + *index, 1);
}

namespace {

constexpr int kRounds = 12;

// The waiting kernel of one case, with a launch behind it in the same stream.
template <int kCase>
class Waiter {
 public:
  explicit Waiter(std::string name) : name_(std::move(name)) {
    Preload(Await<kCase>, Chase<kCase>, Raise<kCase>);
  }

  // In each round `release` must make the flag reach the round's number. The first `easy_rounds`
  // need not wait for that, as in a warm-up.
  void Run(int easy_rounds, const volatile uint32_t* flag, const std::function<void()>& release) {
    uint32_t timeouts = 0;
    for (int round = 1; round <= kRounds && timeouts == 0; ++round) {
      Await<kCase><<<1, 1, 0, stream_>>>(flag, round <= easy_rounds ? 0 : round, timeouts_);
      Chase<kCase><<<FullGrid(), kBlock, 0, stream_>>>(links_);
      release();
      Finish();
      CHECK(cudaMemcpy(&timeouts, timeouts_, sizeof(timeouts), cudaMemcpyDeviceToHost));
    }
    Say("timeouts_" + name_, timeouts);
  }

  void LaunchRaise(uint32_t* flag, cudaStream_t stream) const {
    Raise<kCase><<<1, 1, 0, stream>>>(flag, zero_);
  }

 private:
  const std::string name_;
  const cudaStream_t stream_ = NewStream();
  uint32_t* const timeouts_ = Allocate(1);
  uint32_t* const links_ = Allocate();
  const uint32_t* const zero_ = Allocate(1);
};

template <int kCase>
void WaitForLaunch(const std::string& name, int easy_rounds) {
  Waiter<kCase> waiter(name);
  uint32_t* flag = Allocate(1);
  const cudaStream_t other = NewStream();
  waiter.Run(easy_rounds, flag, [&] { waiter.LaunchRaise(flag, other); });
}

template <int kCase>
void WaitForHost(const std::string& name, int easy_rounds) {
  volatile uint32_t* flag = NewHostFlag();
  Waiter<kCase>(name).Run(easy_rounds, flag, [&] { *flag = *flag + 1; });
}

void WaitForGraph() {
  Waiter<4> waiter("graph");
  uint32_t* flag = Allocate(1);
  const cudaStream_t other = NewStream();
  const auto graph = Capture([&](cudaStream_t stream) { waiter.LaunchRaise(flag, stream); });
  CHECK(cudaGraphUpload(graph, other));
  waiter.Run(2, flag, [&] { CHECK(cudaGraphLaunch(graph, other)); });
}

// The flag is raised after kernels and copies in a chain of streams.
void WaitForManyStreams() {
  Waiter<5> waiter("many_streams");
  const std::array kernels{Chase<6>, Chase<7>, Chase<8>, Chase<9>, Chase<10>};
  std::vector<cudaStream_t> streams;
  for (const auto kernel : kernels) {
    Preload(kernel);
    streams.push_back(NewStream());
  }
  uint32_t *flag = Allocate(1), *links = Allocate();
  auto* const pinned = const_cast<uint32_t*>(NewHostFlag());
  cudaEvent_t done;
  CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  waiter.Run(0, flag, [&] {
    for (size_t i = 0; i < kernels.size(); ++i) {
      CHECK(cudaStreamWaitEvent(streams[i], done));
      CHECK(cudaMemcpyAsync(links, pinned, sizeof(*links), cudaMemcpyDefault, streams[i]));
      kernels[i]<<<FullGrid(), kBlock, 0, streams[i]>>>(links);
      CHECK(cudaMemcpyAsync(pinned, links, sizeof(*links), cudaMemcpyDefault, streams[i]));
      CHECK(cudaEventRecord(done, streams[i]));
    }
    waiter.LaunchRaise(flag, streams.back());
  });
}

}  // namespace

void WaitInEveryWay() {
  WaitForLaunch<0>("launch", 0);
  WaitForLaunch<1>("launch_after_warm_up", 2);
  WaitForHost<2>("host", 0);
  WaitForHost<3>("host_after_warm_up", 2);
  WaitForGraph();
  WaitForManyStreams();
}

SCENARIO(waits) { WaitInEveryWay(); }
