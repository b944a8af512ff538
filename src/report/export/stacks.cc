#include "report/export/stacks.h"

#include <algorithm>

namespace warpline::report {
namespace {

void Deduct(uint64_t& whole, uint64_t part) { whole -= std::min(whole, part); }

void Deduct(std::optional<uint64_t>& whole, std::optional<uint64_t> part) {
  if (whole) Deduct(*whole, part.value_or(0));
}

void Deduct(Counts& whole, const Counts& part) {
  for (const auto field :
       {&Counts::instructions, &Counts::threads, &Counts::threads_predicated_on}) {
    Deduct(whole.*field, part.*field);
  }
  for (const auto field :
       {&Counts::global_requests, &Counts::global_sectors, &Counts::global_sectors_ideal,
        &Counts::shared_wavefronts, &Counts::shared_wavefronts_ideal, &Counts::local_sectors,
        &Counts::divergent_branches, &Counts::bulk_copy_bytes}) {
    Deduct(whole.*field, part.*field);
  }
}

void Deduct(Cost& whole, const Cost& part) {
  Deduct(whole.time_ns, part.time_ns);
  Deduct(whole.caused_ns, part.caused_ns);
  Deduct(whole.samples, part.samples);
  for (const Stall& taken : part.stalls) {
    for (Stall& stall : whole.stalls) {
      if (stall.reason != taken.reason) continue;
      Deduct(stall.samples, taken.samples);
      Deduct(stall.not_issued, taken.not_issued);
    }
  }
  std::erase_if(whole.stalls, [](const Stall& stall) { return stall.samples == 0; });
  if (whole.counts && part.counts) Deduct(*whole.counts, *part.counts);
}

}  // namespace

void ForEachStack(const Kernel& kernel,
                  const std::function<void(const std::vector<StackFrame>&, const Cost&)>& visit) {
  const std::vector<CallSite>& sites = kernel.call_sites;
  Cost unplaced = kernel.cost;
  std::vector<Cost> own;
  own.reserve(sites.size());
  for (const CallSite& site : sites) {
    own.push_back(site.cost);
    Deduct(site.parent ? own[*site.parent] : unplaced, site.cost);
  }
  std::vector<StackFrame> frames = {{kernel.short_name}};
  visit(frames, unplaced);
  for (uint32_t i = 0; i < sites.size(); ++i) {
    frames.clear();
    for (std::optional<uint32_t> at = i; at; at = sites[*at].parent) {
      frames.push_back({sites[*at].function, sites[*at].location});
    }
    if (frames.back().function != kernel.short_name) frames.push_back({kernel.short_name});
    std::reverse(frames.begin(), frames.end());
    visit(frames, own[i]);
  }
}

}  // namespace warpline::report
