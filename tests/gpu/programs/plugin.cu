// A library that profiles itself, for a host that loads it with dlopen and closes it again.

#include <warpline/warpline.h>

#include <cstdlib>
#include <iostream>

__global__ void PluginKernel(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) continue;
}

// While the host is still inside dlopen.
const bool made_context = std::getenv("PLUGIN_MAKES_CONTEXT") && cudaFree(nullptr) == cudaSuccess;

extern "C" int MadeContext() { return made_context; }

extern "C" void SaveProfileOf(void (*work)(), const char* path) {
  auto profiler = warpline::Profiler::Start({});
  work();
  const auto profile = profiler->Stop();
  const warpline::Status status = profile ? profile->Save(path) : profile.status();
  if (!status) std::cerr << status.message << std::endl;
}

extern "C" void ProfileInto(const char* path) {
  SaveProfileOf(
      [] {
        for (int i = 0; i < 10; ++i) PluginKernel<<<256, 256>>>(1'000'000);
      },
      path);
}
