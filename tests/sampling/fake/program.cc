// fake_cuda_program STEP...: a CUDA program for the fake driver, to put under `warpline run`.
// It takes the steps in turn, then prints how often each kernel ran. Without steps it takes `work`.

#include <cudaProfiler.h>
#include <cupti.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include "tests/sampling/fake/app.h"
#include "tests/sampling/fake/fake_cuda.h"

namespace fake_cuda {
namespace {

using Steps = std::map<std::string, std::function<void(const std::string& value)>>;

std::optional<App> the_app;

App& TheApp() {
  if (!the_app) the_app.emplace();
  return *the_app;
}

// Five launches of scale, at 1 ms and 10 samples each, and two of shift.
void DoWork(const App& app) {
  Define("scale", {.duration = std::chrono::milliseconds(1)});
  app.Launch("scale", {.times = 5, .blocks = 264});
  app.Launch("shift", {.times = 2, .blocks = 264});
  app.Synchronize();
}

// One launch of scale that takes 100 ms, and reads 100 bytes from DRAM in each nanosecond.
void MoveBytes(const App& app) {
  Define("scale",
         {.duration = std::chrono::milliseconds(100), .rates = {{"dram__bytes_read.sum", 100}}});
  app.Launch("scale");
  app.Synchronize();
}

// Launches scatter with an argument and with indices whose bytes spell "WLPX".
void ScatterSecrets() {
  constexpr int32_t kSecret = 0x58504c57;
  const App& app = TheApp();
  app.Launch("scatter", {.arguments = {app.Upload(std::vector<int32_t>(128, kSecret)),
                                       uint64_t{kSecret} << 16}});
  app.Synchronize();
}

void Fork(const std::function<void()>& in_child) {
  const pid_t child = fork();
  if (child == 0) {
    in_child();
    std::exit(0);
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) std::abort();
}

void ExitFromSignalInLaunch() {
  std::signal(SIGINT, [](int) { std::exit(130); });  // NOLINT(bugprone-signal-handler)
  Intercept("cuLaunchKernel", [] { std::raise(SIGINT); });
  TheApp().Launch("shift");
}

// Has a library's function `Around` call the work, and closes the library.
void WorkInPlugin(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  reinterpret_cast<void (*)(void (*)())>(dlsym(library, "Around"))([] { DoWork(TheApp()); });
  dlclose(library);
}

// As a profiler of the program's own does.
void TakeTrace() {
  static std::array<uint8_t, 1 << 16> buffer;
  cuptiActivityRegisterCallbacks(
      [](uint8_t** given, size_t* size, size_t* records) {
        *given = buffer.data();
        *size = buffer.size();
        *records = 0;
      },
      [](CUcontext, uint32_t, uint8_t*, size_t, size_t) {});
}

std::atomic<bool> nvperf_awaited = false;
std::atomic<bool> nvperf_loading = false;

extern "C" __attribute__((visibility("default"))) void OnFakeNvperfLoading() {
  if (!nvperf_awaited) return;
  nvperf_loading = true;
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::puts("nvperf");
}

// Makes the context, which takes until CUPTI's library begins to load, or `ms` at most.
void AwaitNvperfInContextCreation(const std::string& ms) {
  nvperf_awaited = true;
  Intercept("cuDevicePrimaryCtxRetain", [&] {
    for (int left = std::stoi(ms); left > 0 && !nvperf_loading; --left) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  CUcontext context = nullptr;
  Must(cuInit(0));
  Must(cuDevicePrimaryCtxRetain(&context, 0));
  Intercept("cuDevicePrimaryCtxRetain", nullptr);
  std::puts("context");
}

Steps AllSteps() {
  using Value = const std::string&;
  return {
      {"work", [](Value gpu) { DoWork(gpu.empty() ? TheApp() : App(std::stoi(gpu))); }},
      {"plugin", WorkInPlugin},
      {"init", [](Value) { TheApp(); }},
      {"await-nvperf", AwaitNvperfInContextCreation},
      {"launch", [](Value kernel) { TheApp().Launch(kernel); }},
      {"grid",
       [](Value blocks) {
         Define("shift", {.duration_per_block = std::chrono::microseconds(10)});
         TheApp().Launch("shift", {.blocks = static_cast<unsigned>(std::stoi(blocks))});
       }},
      {"traffic", [](Value gpu) { MoveBytes(gpu.empty() ? TheApp() : App(std::stoi(gpu))); }},
      {"scatter", [](Value) { ScatterSecrets(); }},
      {"graph",
       [](Value) {
         const App& app = TheApp();
         app.Launch(app.Instantiate(app.Capture({"scale", "shift"})), {.times = 3});
       }},
      {"sync", [](Value) { TheApp().Synchronize(); }},
      {"persistent",
       [](Value) {
         Hold("waiter");
         TheApp().Launch("waiter", {.stream = TheApp().NewStream()});
       }},
      {"fault",
       [](Value) {
         Define("waiter", {.faults = true});
         TheApp().Launch("waiter");
         cuCtxSynchronize();
       }},
      {"reset",
       [](Value) {
         Must(cuDevicePrimaryCtxReset(0));
         the_app.reset();
       }},
      {"profiler-start", [](Value) { Must(cuProfilerStart()); }},
      {"profiler-stop", [](Value) { Must(cuProfilerStop()); }},
      {"fail",  // fail=FUNCTION:RESULT
       [](Value what) {
         const size_t colon = what.find(':');
         Fail(what.substr(0, colon), std::stoi(what.substr(colon + 1)));
       }},
      {"sleep",
       [](Value ms) { std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(ms))); }},
      {"fork", [](Value) { Fork([] {}); }},
      {"fork-work", [](Value) { Fork([] { DoWork(TheApp()); }); }},
      {"exit", [](Value status) { std::exit(std::stoi(status)); }},
      {"quick-exit", [](Value) { _exit(0); }},
      {"exec", [](Value program) { execlp(program.c_str(), program.c_str(), nullptr); }},
      {"touch", [](Value path) { std::ofstream(path).put('\n'); }},
      {"green",
       [](Value sms) {
         CUstream stream = TheApp().NewStream();
         LimitSms(stream, std::stoi(sms));
         TheApp().Launch("scale", {.stream = stream});
       }},
      {"take-trace", [](Value) { TakeTrace(); }},
      {"fatal", [](Value result) { FailFatally(std::stoi(result)); }},
      {"enables", [](Value) { std::printf("enables %lu\n", Calls("cuptiPCSamplingEnable")); }},
      {"exit-from-thread", [](Value) { std::thread([] { std::exit(0); }).join(); }},
      {"exit-in-launch", [](Value) { ExitFromSignalInLaunch(); }},
      {"signal", [](Value number) { std::raise(std::stoi(number)); }},
  };
}

}  // namespace
}  // namespace fake_cuda

int main(int argc, char** argv) try {
  fake_cuda::UseAsCupti();
  const fake_cuda::Steps steps = fake_cuda::AllSteps();
  if (argc == 1) steps.at("work")("");
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const size_t equals = word.find('=');
    const auto step = steps.find(word.substr(0, equals));
    if (step == steps.end()) {
      std::fprintf(stderr, "%s is no step. The steps, some of which take =VALUE:", argv[i]);
      for (const auto& [name, run] : steps) std::fprintf(stderr, " %s", name.c_str());
      std::fprintf(stderr, "\n");
      return 2;
    }
    step->second(equals == std::string::npos ? "" : word.substr(equals + 1));
  }
  std::printf("scale %lu shift %lu\n", fake_cuda::Runs("scale"), fake_cuda::Runs("shift"));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
