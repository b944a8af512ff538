// A library that uses libwarpline, for the step `plugin` of fake_cuda_program and for Python.

#include <cstdio>

#include "warpline/warpline.h"

// Prints the launches and samples of `work`, or the code of the failure. Standard error gets the
// names of the kernels that have counts.
extern "C" WARPLINE_EXPORT void Around(void (*work)()) {
  auto profiler = warpline::Profiler::Start();
  work();
  const auto profile = profiler->Stop();
  if (profile) {
    std::printf("%lu launches, %lu samples\n", profile->results().launches,
                profile->results().samples);
    for (const warpline::Kernel& kernel : profile->kernels()) {
      if (kernel.cost.counts)
        std::fprintf(stderr, "the plugin has counts of %s\n", kernel.name.c_str());
    }
  } else {
    std::printf("%s\n", profile.status().code.c_str());
  }
}

// Saves a profile of `work`. Returns 0 on success.
extern "C" WARPLINE_EXPORT int SaveProfileOf(void (*work)(), const char* path, int with_sources) {
  warpline::Options options;
  options.embed_sources = with_sources != 0;
  auto profiler = warpline::Profiler::Start(options);
  work();
  const auto profile = profiler->Stop();
  return profile && profile->Save(path) ? 0 : 1;
}
