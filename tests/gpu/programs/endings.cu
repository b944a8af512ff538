// Ways for a program to end. Each first does work that the recording must keep.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "support.h"

namespace {

constexpr int kLaunches = 20;

void InChild(const std::function<void()>& body) {
  const pid_t child = fork();
  CHECK(child < 0);
  if (child == 0) {
    body();
    std::exit(EXIT_SUCCESS);  // Runs the exit handlers that it inherited.
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) != child);
  CHECK(status);
}

// Keeps the GPU busy, and says after each 10 launches how many have ended.
void SpinAndCount(std::chrono::seconds duration) {
  const auto end = std::chrono::steady_clock::now() + duration;
  for (int launches = 10; std::chrono::steady_clock::now() < end; launches += 10) {
    SpinMilliseconds(10);
    Say("launches", launches);
  }
}

}  // namespace

SCENARIO(device_reset) {
  SpinMilliseconds(kLaunches / 2);
  CHECK(cudaDeviceReset());
  SpinMilliseconds(kLaunches / 2);
  CHECK(cudaDeviceReset());
}

SCENARIO(exit_from_thread) {
  SpinMilliseconds(kLaunches);
  std::thread([] { std::exit(3); }).join();
}

SCENARIO(kernel_fault) {
  SpinMilliseconds(kLaunches);
  std::this_thread::sleep_for(std::chrono::milliseconds(500));  // CUPTI lags by up to 300 ms.
  Increment<<<1, 1>>>(nullptr);
  Say("error", cudaGetErrorName(cudaDeviceSynchronize()));
  std::exit(4);
}

SCENARIO(exit_beside_endless_kernel) {
  const uint32_t* flag = Allocate(1);
  SpinMilliseconds(kLaunches);
  WaitFor<<<1, 32>>>(flag, 1);
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
}

// After `number` seconds, or at SIGINT, whose default action it restores.
SCENARIO(interruptible) {
  std::signal(SIGINT, SIG_DFL);
  SpinAndCount(std::chrono::seconds(number));
}

// By the signal `number`, after three seconds.
SCENARIO(killed) {
  SpinMilliseconds(kLaunches / 4);
  SpinAndCount(std::chrono::seconds(3));
  std::raise(number);
}

SCENARIO(forks_idle_children) {
  for (int i = 0; i < 2; ++i) {
    SpinMilliseconds(kLaunches / 2);
    InChild([] {});
  }
}

SCENARIO(forks_workers) {
  for (int i = 0; i < 2; ++i) InChild([] { SpinMilliseconds(kLaunches / 2); });
}
