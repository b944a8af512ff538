// NVTX, through which programs name stretches of their work.

#ifndef WARPLINE_CUDA_NVTX_H_
#define WARPLINE_CUDA_NVTX_H_

#include <string>
#include <string_view>

namespace warpline::cuda {

// Hears of the ranges that a thread pushes and pops, on that thread. Ranges nest within a domain,
// and the default domain is null.
struct RangeListener {
  void (*push)(const void* domain, std::string_view name) = nullptr;
  void (*pop)(const void* domain) = nullptr;
};

// Each library of a program has a copy of NVTX, which calls its injection library once with
// `get_export_table`. This makes that copy report to `listener`, and with `also_cupti` to CUPTI
// too. Every call must pass the same `listener` and `also_cupti`.
bool ConnectNvtx(void* get_export_table, RangeListener listener, bool also_cupti);

// Tell whichever tool listens to NVTX, but for this library's own listener.
void AnnounceRangePush(const std::string& name);
void AnnounceRangePop();

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_NVTX_H_
