// A mode is a list of sources.

#ifndef WARPLINE_SAMPLING_MODES_H_
#define WARPLINE_SAMPLING_MODES_H_

#include <memory>
#include <span>
#include <vector>

#include "recording/recording.h"
#include "sampling/source.h"
#include "sampling/sources/pc_samples.h"

namespace warpline::sampling {

// The mode in which a collection with this configuration runs.
recording::Collect ChooseMode(const Config& config, bool counters_forbidden);

// The sources of one mode.
class Mode {
 public:
  Mode(const SourceEnvironment& environment, bool counters_forbidden);

  // In the order in which they take each step.
  std::span<Source* const> sources() const { return sources_; }
  // A mode that does not list this source has excluded sampling, which leaves it nothing to do.
  PcSamples& samples() { return samples_; }
  bool Has(SourceKind kind) const { return (kinds_ & kind) != 0; }

 private:
  template <typename... Sources>
  void Use(const SourceEnvironment& environment);
  template <typename OneSource>
  Source* Make(const SourceEnvironment& environment);

  PcSamples samples_;
  std::vector<std::unique_ptr<Source>> others_;
  std::vector<Source*> sources_;
  uint32_t kinds_ = 0;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_MODES_H_
