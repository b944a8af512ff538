#ifndef WARPLINE_ATTRIBUTION_MODEL_COST_H_
#define WARPLINE_ATTRIBUTION_MODEL_COST_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "attribution/model/apportion.h"
#include "attribution/model/counts.h"
#include "attribution/model/names.h"
#include "attribution/model/stall_reasons.h"

namespace warpline::model {

struct Time {
  uint64_t spent_ns = 0;   // Warps spent this time at the code.
  uint64_t caused_ns = 0;  // The same, with each wait moved to the code that was waited for.
};

struct Stall {
  StallKey key;
  uint64_t samples = 0;
  uint64_t not_issued = 0;  // Those of `samples` at which the scheduler issued nothing at all.
};

// An InlinedVector is moved by copying all of its storage, and GCC 12 warns of the unused part.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

// What a piece of code cost. The time and the samples are those of all launches, and the counts are
// those of one.
struct Cost {
  // A time or a count that is unknown in either is unknown in the sum, so a sum must start from
  // Kernel::zero_cost and not from an empty Cost.
  void Add(const Cost& part);
  void AddStall(const Stall& stall);
  // Moves a portion of the samples and the counts into the result. Call it before time is shared.
  Cost Take(Portion& portion);

  // Whether there is neither a sample nor a count.
  bool IsEmpty() const { return samples == 0 && counts.IsEmpty(); }
  uint64_t SamplesOf(StallReason reason) const;

  std::optional<Time> time;
  uint64_t samples = 0;  // The sum over `stalls`.
  // In the order of their keys, and each with at least one sample. Most instructions have few.
  absl::InlinedVector<Stall, 2> stalls;
  Counts counts;
};

#pragma GCC diagnostic pop

}  // namespace warpline::model

#endif  // WARPLINE_ATTRIBUTION_MODEL_COST_H_
