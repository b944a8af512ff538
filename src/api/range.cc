#include "warpline/range.h"

#include <exception>
#include <string>

#include "cuda/nvtx.h"
#include "sampling/open_ranges.h"

namespace warpline {

// Under `warpline run`, the collector is in another library, which hears of the range through NVTX.
void PushRange(std::string_view name) {
  sampling::PushOpenRange(nullptr, name);
  try {
    cuda::AnnounceRangePush(std::string(name));
  } catch (const std::exception&) {
    cuda::AnnounceRangePush("");  // Memory has run out.
  }
}

void PopRange() {
  sampling::PopOpenRange(nullptr);
  cuda::AnnounceRangePop();
}

}  // namespace warpline

// NVTX calls this if NVTX_INJECTION64_PATH names this library.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" WARPLINE_EXPORT int InitializeInjectionNvtx2(void* get_export_table) {
  return warpline::cuda::ConnectNvtx(get_export_table, warpline::sampling::kOpenRangesListener,
                                     /*also_cupti=*/false)
             ? 1
             : 0;
}
