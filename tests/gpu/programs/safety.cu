// Programs that a profiler could hang, or whose results it could change. All that they say is the
// same in every run.

#include <array>
#include <atomic>
#include <future>
#include <random>
#include <thread>
#include <vector>

#include "support.h"

template <int kId>
__global__ void Variant(uint32_t* data, int steps) {
  data[ThreadIndex()] = Scramble(data[ThreadIndex()] + ThreadIndex() + kId, steps);
}

namespace {

constexpr int kShortSteps = kStepsPerMillisecond / 50;
constexpr std::array kVariants{Variant<0>, Variant<1>, Variant<2>, Variant<3>,
                               Variant<4>, Variant<5>, Variant<6>, Variant<7>};

// What one thread works with.
struct Lane {
  int id;
  uint32_t* data = Allocate();
  cudaStream_t stream = NewStream();

  void Launch(int variant, cudaStream_t into) const {
    kVariants[variant % kVariants.size()]<<<FullGrid(), kBlock, 0, into>>>(data, kShortSteps);
    CHECK(cudaGetLastError());
  }
};

std::vector<Lane> NewLanes(int count) {
  std::vector<Lane> lanes;
  for (int id = 0; id < count; ++id) lanes.push_back(Lane{id});
  return lanes;
}

// Runs `body` for each lane, on threads that all begin at once.
void InThreads(const std::vector<Lane>& lanes, const std::function<void(const Lane&)>& body) {
  std::atomic<size_t> ready = 0;
  std::vector<std::thread> threads;
  for (size_t i = 0; i < lanes.size(); ++i) {
    threads.emplace_back([&, i] {
      CHECK(cudaSetDevice(0));
      for (++ready; ready < lanes.size();) std::this_thread::yield();
      body(lanes[i]);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void SayChecksums(const std::vector<Lane>& lanes) {
  for (const Lane& lane : lanes) Say("checksum" + std::to_string(lane.id), Checksum(lane.data));
}

// Each thread goes through all the kernels, from a different one.
void LaunchEveryVariant(const Lane& lane) {
  for (int i = 0; i < 80; ++i) {
    lane.Launch(lane.id + i / 10, lane.stream);
    if (i % 4 == 3) CHECK(cudaStreamSynchronize(lane.stream));
  }
}

}  // namespace

SCENARIO(eight_threads) {
  const std::vector<Lane> lanes = NewLanes(8);
  InThreads(lanes, LaunchEveryVariant);
  SayChecksums(lanes);
}

SCENARIO(threads_beside_graph) {
  const std::vector<Lane> lanes = NewLanes(4);
  uint32_t* counter = Allocate(1);
  const cudaGraphExec_t graph = Capture([&](cudaStream_t stream) {
    for (int node = 0; node < 3; ++node) Increment<<<1, 1, 0, stream>>>(counter);
  });
  std::atomic<bool> done = false;
  std::atomic<uint32_t> replays = 0;
  std::thread replayer([&] {
    for (const cudaStream_t stream = NewStream(); !done; ++replays) {
      CHECK(cudaGraphLaunch(graph, stream));
      if (replays % 4 == 3) CHECK(cudaStreamSynchronize(stream));
    }
  });
  while (replays == 0) std::this_thread::yield();
  InThreads(lanes, LaunchEveryVariant);
  done = true;
  replayer.join();

  SayChecksums(lanes);
  uint32_t nodes_run = 0;
  CHECK(cudaMemcpy(&nodes_run, counter, sizeof(nodes_run), cudaMemcpyDeviceToHost));
  Say("graph_nodes_lost", int64_t{3} * replays - nodes_run);
}

SCENARIO(beside_persistent_kernel) {
  const Lane lane{0};
  volatile uint32_t* flag = NewHostFlag();
  Preload(WaitFor, kVariants[0], kVariants[1]);
  WaitFor<<<1, 32, 0, NewStream()>>>(flag, 1);
  for (int i = 0; i < 20; ++i) {
    lane.Launch(i % 2, lane.stream);
    CHECK(cudaStreamSynchronize(lane.stream));
  }
  *flag = 1;
  Say("checksum", Checksum(lane.data));
}

// A thread of this kernel takes far more steps than could be emulated.
SCENARIO(long_kernel) {
  uint32_t* data = Allocate();
  Work<<<FullGrid(), kBlock>>>(data, 100 * kStepsPerMillisecond);
  Say("checksum", Checksum(data));
}

// A capture in the global mode breaks if any thread waits for the GPU or queries an event.
SCENARIO(capture_in_other_thread) {
  const std::vector<Lane> lanes = NewLanes(2);
  Preload(kVariants[0], kVariants[1]);
  lanes[0].Launch(0, lanes[0].stream);  // Leaves a profiler with events to ask about.
  std::promise<void> capturing, launched;
  auto graph = std::async(std::launch::async, [&] {
    const auto record = [&](cudaStream_t stream) {
      for (int i = 0; i < 5; ++i) lanes[1].Launch(1, stream);
      capturing.set_value();
      launched.get_future().wait();
      lanes[1].Launch(1, stream);
    };
    return Capture(record, cudaStreamCaptureModeGlobal);
  });
  capturing.get_future().wait();
  for (int i = 0; i < 12; ++i) {
    lanes[0].Launch(0, lanes[0].stream);
    BusyWait(std::chrono::milliseconds(25));  // Time for a profiler's own thread to wake.
  }
  launched.set_value();
  const cudaGraphExec_t executable = graph.get();
  for (int i = 0; i < 5; ++i) {
    CHECK(cudaGraphLaunch(executable, lanes[1].stream));
    lanes[0].Launch(0, lanes[0].stream);
  }
  SayChecksums(lanes);
}

// Eight threads, each with a fixed mix of calls. `number` seeds only the pauses between the calls.
SCENARIO(stress) {
  const std::vector<Lane> lanes = NewLanes(8);
  InThreads(lanes, [&](const Lane& lane) {
    std::minstd_rand calls(1000 + 7919 * lane.id), pauses(1 + number * lanes.size() + lane.id);
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    cudaGraphExec_t graph = nullptr;
    for (int i = 0; i < 60; ++i) {
      BusyWait(std::chrono::microseconds(pauses() % 200));
      const int variant = i / 15;
      lane.Launch(variant, lane.stream);
      switch (calls() % 16) {
        case 0:
          if (graph != nullptr) CHECK(cudaGraphExecDestroy(graph));
          graph = Capture([&](cudaStream_t stream) { lane.Launch(variant + 1, stream); });
          break;
        case 1:
        case 2:
        case 3:
          if (graph != nullptr) CHECK(cudaGraphLaunch(graph, lane.stream));
          break;
        case 4:
          CHECK(cudaMemsetAsync(lane.data + i, i, 4, lane.stream));
          break;
        case 5:
          CHECK(cudaMemcpyAsync(lane.data, lane.data + 512, 256, cudaMemcpyDefault, lane.stream));
          break;
        case 6: {
          uint32_t value;  // Not pinned, so the call blocks.
          CHECK(cudaMemcpyAsync(&value, lane.data, sizeof(value), cudaMemcpyDefault, lane.stream));
          CHECK(cudaStreamSynchronize(lane.stream));
          break;
        }
        case 7:
          CHECK(cudaEventRecord(event, lane.stream));
          CHECK(cudaEventSynchronize(event));
          break;
        case 8: {
          void* scratch;
          CHECK(cudaMallocAsync(&scratch, 4096, lane.stream));
          CHECK(cudaFreeAsync(scratch, lane.stream));
          break;
        }
        default:
          break;
      }
    }
  });
  SayChecksums(lanes);
}
