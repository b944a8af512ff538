#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <vector>

#include "support.h"

namespace {

std::map<std::string, void (*)(long)>& Scenarios() {
  static std::map<std::string, void (*)(long)> scenarios;
  return scenarios;
}

// The tests signal each thread of a program that hangs, to learn where.
void PrintStack(int /*signal*/) {
  std::array<void*, 48> frames;
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
}

}  // namespace

__global__ void Work(uint32_t* data, int steps) {
  data[ThreadIndex()] = Scramble(data[ThreadIndex()] + ThreadIndex(), steps);
}

__global__ void Spin(uint64_t nanoseconds) { Pass(nanoseconds); }

__global__ void Increment(uint32_t* counter) { atomicAdd(counter, 1); }

__global__ void WaitFor(const volatile uint32_t* flag, uint32_t value) {
  const uint64_t deadline = Now() + 120'000 * kMillisecond;
  while (*flag < value && Now() < deadline) __nanosleep(1000);
}

bool AddScenario(const char* name, void (*run)(long)) {
  return Scenarios().emplace(name, run).second;
}

void CheckStatus(int status, const char* call, const char* file, int line) {
  if (status == 0) return;
  std::cerr << file << ':' << line << ": " << call << " returned " << status << std::endl;
  _exit(EXIT_FAILURE);  // Other threads may be in CUDA calls.
}

void* DriverFunction(const char* name, unsigned flags) {
  void* function = nullptr;
  CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12080, flags));
  CHECK(function == nullptr);
  return function;
}

int FullGrid() {
  static const int blocks = [] {
    int sms = 0;
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    return 4 * sms;
  }();
  return blocks;
}

volatile uint32_t* NewHostFlag() {
  uint32_t* flag = nullptr;
  CHECK(cudaHostAlloc(&flag, sizeof(*flag), cudaHostAllocMapped));
  *flag = 0;
  return flag;
}

void Finish() {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}

uint64_t Checksum(const uint32_t* data) {
  Finish();
  std::vector<uint32_t> values(FullGrid() * kBlock);
  CHECK(cudaMemcpy(values.data(), data, values.size() * sizeof(*data), cudaMemcpyDeviceToHost));
  uint64_t sum = 0;
  for (const uint32_t value : values) sum = sum * 1000003 + value;
  return sum;
}

cudaStream_t NewStream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

cudaGraphExec_t Capture(const std::function<void(cudaStream_t)>& launch,
                        cudaStreamCaptureMode mode) {
  const cudaStream_t stream = NewStream();
  CHECK(cudaStreamBeginCapture(stream, mode));
  launch(stream);
  cudaGraph_t graph;
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaStreamDestroy(stream));
  return executable;
}

uint64_t GpuNanoseconds(const std::function<void()>& launch) {
  cudaEvent_t start, end;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  CHECK(cudaEventRecord(start));
  launch();
  CHECK(cudaEventRecord(end));
  Finish();
  float milliseconds = 0;
  CHECK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(end));
  return static_cast<uint64_t>(milliseconds * 1e6);
}

void BusyWait(std::chrono::microseconds duration) {
  const auto end = std::chrono::steady_clock::now() + duration;
  while (std::chrono::steady_clock::now() < end) continue;
}

uint64_t ResidentBytes() {
  uint64_t total_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * getpagesize();
}

void SpinMilliseconds(int launches) {
  for (int i = 0; i < launches; ++i) Spin<<<FullGrid(), kBlock>>>(kMillisecond);
  Finish();
}

SCENARIO(count_gpus) {
  int gpus = 0;
  Say("gpus", cudaGetDeviceCount(&gpus) == cudaSuccess ? gpus : 0);
}

int main(int argc, char** argv) {
  const auto scenario = Scenarios().find(argc > 1 ? argv[1] : "");
  if (scenario == Scenarios().end()) {
    std::cerr << "Usage: " << argv[0] << " SCENARIO [NUMBER]\nScenarios:";
    for (const auto& [name, run] : Scenarios()) std::cerr << ' ' << name;
    std::cerr << '\n';
    return 2;
  }
  void* frame;
  backtrace(&frame, 1);  // The first call loads a library, which a signal handler must not do.
  std::signal(SIGUSR1, PrintStack);
  scenario->second(argc > 2 ? std::atol(argv[2]) : 0);
  Say("finished", 1);
}
