// A long-lived CUDA program for the fake driver. It obeys one command from each line of its input,
// and answers each with a line of JSON that says what a tool has done to it so far.

#include <cudaProfiler.h>
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tests/sampling/fake/app.h"
#include "tests/sampling/fake/fake_cuda.h"

namespace fake_cuda {
namespace {

using std::chrono::milliseconds;

class Server {
 public:
  ~Server() {
    ReleaseAll();
    StopLoops();
  }

  void Obey(const std::string& command) {
    const std::map<std::string, std::function<void()>> commands{
        {"status", [] {}},
        {"launch", [this] { LaunchInLoop(app(), 2); }},
        {"launch-on-second-gpu", [this] { LaunchInLoop(second_gpu_.emplace(1), 2); }},
        {"launch-far-ahead", [this] { KeepQueueFull(); }},
        {"launch-tiny", [this] { LaunchTinyKernels(); }},
        {"replay", [this] { ReplayInLoop(); }},
        {"capture", [this] { CaptureInLoop(); }},
        {"handshake", [this] { HandshakeInLoop(); }},
        {"stop", [this] { StopLoops(); }},
        {"begin-capture", [this] { BeginCapture(); }},
        {"end-capture", [this] { EndCapture(); }},
        {"abandon-capture", [this] { Must(cuStreamDestroy(capturing_)); }},
        {"persist", [this] { LaunchWaiter(app().NewStream()); }},
        {"persist-once-attached", [this] { PersistOnceAttached(); }},
        {"release", [] { ReleaseAll(); }},
        {"profiler-start", [] { Must(cuProfilerStart()); }},
        {"reset", [this] { ResetGpu(); }},
        {"fork", [] { ForkSleeper(); }},
        {"busy-counters", [] { Fail("cuptiPCSamplingEnable", kHardwareBusy, 1); }},
        {"busy-in-counters-run", [] { Fail("cuptiPmSamplingEnable", kHardwareBusy, 1); }},
        {"exit", [] { std::exit(0); }},
    };
    commands.at(command)();
    const Footprint footprint = CurrentFootprint();
    std::printf(
        R"({"pid": %d, "subscribed": %d, "untouched": %d, "subscriptions": %lu, "finalizations": %lu, )"
        R"("rounds": %lu, "longest_round_s": %f, "heap": %zu})"
        "\n",
        getpid(), static_cast<int>(footprint.subscribed),
        static_cast<int>(footprint == Footprint{}), Calls("cuptiSubscribe"), Calls("cuptiFinalize"),
        rounds_.load(), longest_round_.load(), mallinfo2().uordblks + mallinfo2().hblkhd);
    std::fflush(stdout);
  }

 private:
  static constexpr int kHardwareBusy = 26;

  const App& app() { return app_ ? *app_ : app_.emplace(); }

  void Loop(std::function<void()> round) {
    loops_.emplace_back([this, round = std::move(round)] {
      while (!stopping_) {
        const auto begin = std::chrono::steady_clock::now();
        round();
        const std::chrono::duration<double> took = std::chrono::steady_clock::now() - begin;
        if (took.count() > longest_round_) longest_round_ = took.count();
        ++rounds_;
      }
    });
  }

  void StopLoops() {
    stopping_ = true;
    for (std::thread& loop : loops_) loop.join();
    loops_.clear();
    stopping_ = false;
  }

  void LaunchInLoop(const App& app, int times) {
    Define("scale", {.duration = milliseconds(1)});
    Loop([&app, times, stream = app.NewStream()] {
      app.Launch("scale", {.times = times, .blocks = 264, .stream = stream});
      Must(cuStreamSynchronize(stream));
    });
  }

  void LaunchTinyKernels() {
    Define("scale", {.duration = std::chrono::microseconds(1)});
    const App& app = this->app();
    Loop([&app] {
      app.Launch("scale", {.times = 1000});
      app.Synchronize();
    });
  }

  // The GPU always has 0.3 s of work ahead of it.
  void KeepQueueFull() {
    Define("waiter", {.duration = milliseconds(10)});
    const App& app = this->app();
    Loop([&app, launched = uint64_t{0}]() mutable {
      for (; launched < Runs("waiter") + 30; ++launched) app.Launch("waiter", {.blocks = 264});
      std::this_thread::sleep_for(milliseconds(1));
    });
  }

  // Each launch takes 1 ms, on a single block.
  void ReplayInLoop() {
    Define("shift", {.duration = milliseconds(1)});
    const App& app = this->app();
    Loop([&app, graph = app.Instantiate(app.Capture({"shift"})), stream = app.NewStream()] {
      app.Launch(graph, {.stream = stream});
      Must(cuStreamSynchronize(stream));
    });
  }

  // A capture is open nearly all the time.
  void CaptureInLoop() {
    const App& app = this->app();
    Loop([&app, stream = app.NewStream()] {
      Must(cuCtxSetCurrent(app.context()));
      Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
      app.Launch("shift", {.stream = stream});
      std::this_thread::sleep_for(milliseconds(5));
      CUgraph graph = nullptr;
      Must(cuStreamEndCapture(stream, &graph));
    });
  }

  void LaunchWaiter(CUstream stream) {
    Hold("waiter");
    app().Launch("waiter", {.stream = stream});
  }

  // The launch waits at a gate, and goes ahead when the hold that brought CUPTI in is over.
  void PersistOnceAttached() {
    loops_.emplace_back([this, stream = app().NewStream()] {
      while (Calls("cuptiSubscribe") == 0 && !stopping_) std::this_thread::yield();
      if (!stopping_) LaunchWaiter(stream);
    });
  }

  // Nearly all the time, a kernel is waiting for a launch that has yet to be made.
  void HandshakeInLoop() {
    Loop([this, waiting = app().NewStream(), other = app().NewStream()] {
      LaunchWaiter(waiting);
      std::this_thread::sleep_for(milliseconds(2));
      app().Launch("scale", {.stream = other});
      Release("waiter");
      Must(cuStreamSynchronize(waiting));
      std::this_thread::sleep_for(milliseconds(2));
    });
  }

  void BeginCapture() {
    capturing_ = app().NewStream();
    Must(cuStreamBeginCapture(capturing_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    app().Launch("shift", {.stream = capturing_});
  }

  void EndCapture() {
    CUgraph graph = nullptr;
    Must(cuStreamEndCapture(capturing_, &graph));
  }

  void ResetGpu() {
    Must(cuDevicePrimaryCtxReset(0));
    app_.reset();
  }

  static void ForkSleeper() {
    if (fork() != 0) return;
    sleep(60);
    _exit(0);
  }

  std::optional<App> app_;
  std::optional<App> second_gpu_;
  CUstream capturing_ = nullptr;
  std::vector<std::thread> loops_;
  std::atomic<bool> stopping_ = false;
  std::atomic<uint64_t> rounds_ = 0;
  std::atomic<double> longest_round_ = 0;
};

}  // namespace
}  // namespace fake_cuda

int main() try {
  fake_cuda::UseAsCupti();
  fake_cuda::Server server;
  for (std::string command; std::getline(std::cin, command);) server.Obey(command);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
