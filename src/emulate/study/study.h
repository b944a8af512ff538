// Runs a few chosen blocks whole, to see what a fair sample of single warps cannot: which sectors
// are read again, how far each access reaches, and which instructions share an mbarrier.

#ifndef WARPLINE_EMULATE_STUDY_STUDY_H_
#define WARPLINE_EMULATE_STUDY_STUDY_H_

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "emulate/emulate.h"
#include "emulate/run/plan.h"
#include "emulate/study/observer.h"

namespace warpline::emulate {

struct Study {
  using Block = std::map<uint32_t, Observer::Seen>;  // By instruction.

  std::array<uint32_t, 3> grid{};
  // A block inside the grid, which alone has SectorKinds, and its place in the order of launching,
  // from 0 to 1.
  Block inner;
  double inner_place = 0;
  // The first and the last block, and the last along each axis from the first. Those of axes of
  // length 1 are empty.
  Block first;
  Block last;
  std::array<Block, 3> ends;
  // The instructions whose addresses were not all known in these blocks.
  std::set<uint32_t> unknown;
};

// `pass_work` is as in SurveyLimits. Empty if the study was stopped, or took too much work.
std::optional<Study> RunStudy(const symbolize::KernelImage& image, const recording::Shape& shape,
                              const Launch& launch, Plan& plan, uint64_t pass_work,
                              const std::function<bool()>& should_stop);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_STUDY_STUDY_H_
