#include "attribution/model/cost.h"

#include <algorithm>
#include <utility>

namespace warpline::model {

void Cost::Add(const Cost& part) {
  if (time && part.time) {
    time->spent_ns += part.time->spent_ns;
    time->caused_ns += part.time->caused_ns;
  } else {
    time.reset();
  }
  for (const Stall& stall : part.stalls) AddStall(stall);
  counts.Add(part.counts);
}

void Cost::AddStall(const Stall& stall) {
  if (stall.samples == 0) return;
  samples += stall.samples;
  Stall* const at = std::partition_point(stalls.begin(), stalls.end(),
                                         [&](const Stall& each) { return each.key < stall.key; });
  if (at == stalls.end() || at->key != stall.key) {
    stalls.insert(at, stall);
  } else {
    at->samples += stall.samples;
    at->not_issued += stall.not_issued;
  }
}

Cost Cost::Take(Portion& portion) {
  if (portion.fraction() >= 1) return std::exchange(*this, {});
  Cost taken;
  const auto all = stalls;
  stalls.clear();
  samples = 0;
  for (const Stall& stall : all) {
    const uint64_t some = portion.Of(stall.samples);
    const uint64_t not_issued = some == 0 ? 0 : Scale(stall.not_issued, some, stall.samples);
    taken.AddStall({stall.key, some, not_issued});
    AddStall({stall.key, stall.samples - some, stall.not_issued - not_issued});
  }
  taken.counts = counts.Take(portion.fraction());
  return taken;
}

uint64_t Cost::SamplesOf(StallReason reason) const {
  uint64_t found = 0;
  for (const Stall& stall : stalls) found += stall.key.reason == reason ? stall.samples : 0;
  return found;
}

}  // namespace warpline::model
