// What the driver, NVTX and libwarpline call in this library. No exception leaves it.

#include <atomic>
#include <cstdlib>
#include <exception>

#include "cuda/nvtx.h"
#include "inject/dormant.h"
#include "inject/injected.h"
#include "sampling/attach_protocol.h"
#include "sampling/launcher_protocol.h"
#include "sampling/open_ranges.h"
#include "warpline/result.h"

namespace {

std::atomic<warpline::inject::Injected*> the_injected = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are C symbols.
extern "C" {

// Called from cuInit. The driver carries on whatever the result.
WARPLINE_EXPORT int InitializeInjection() try {
  const auto request = warpline::sampling::RequestFromEnvironment();
  if (request && the_injected == nullptr) the_injected = new warpline::inject::Injected(*request);
  const char* const job = std::getenv(warpline::sampling::kDormantVariable);
  if (!request && job != nullptr) warpline::inject::BecomeDormant(job);
  return 1;
} catch (const std::exception&) {
  return 0;
}

// Called at the program's first use of NVTX.
WARPLINE_EXPORT int InitializeInjectionNvtx2(void* get_export_table) try {
  static const bool traces = warpline::sampling::RequestFromEnvironment()
                                 .value_or(warpline::sampling::LauncherRequest{})
                                 .options.collect == warpline::Collect::kTimeline;
  return warpline::cuda::ConnectNvtx(get_export_table, warpline::sampling::kOpenRangesListener,
                                     traces)
             ? 1
             : 0;
} catch (const std::exception&) {
  return 0;
}

WARPLINE_EXPORT int warpline_join() try {
  warpline::inject::Injected* injected = the_injected;
  return injected != nullptr && injected->Join() ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}

WARPLINE_EXPORT int warpline_leave(const char* path) try {
  warpline::inject::Injected* injected = the_injected;
  return injected != nullptr && injected->Leave(path) ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
