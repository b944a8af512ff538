// The counts of a program, as warps are run. Each warp adds its counts times the number of warps
// that it stands for.

#ifndef WARPLINE_EMULATE_COUNT_TALLY_H_
#define WARPLINE_EMULATE_COUNT_TALLY_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "emulate/analyze/program.h"
#include "emulate/execute/registers.h"
#include "recording/recording.h"

namespace warpline::emulate {

// What is counted for an instruction, beside the executions and threads of its segment.
enum Metric : uint8_t {
  kThreadsGuardedOff,
  kDivergences,
  kRequests,  // The metrics from here on are of accesses.
  kSectors,
  kIdealSectors,
  kLocalSectors,
  kWavefronts,
  kIdealWavefronts,
  kBulkBytes,
  kMetrics,
};

struct Tally {
  struct OfSegment {
    double executions = 0;
    double threads = 0;
    uint32_t warps = 0;             // A bit for each warp of a block that ran it.
    std::optional<Origin> unknown;  // It may have run in code that was passed over.
  };
  struct OfInstruction {
    std::array<double, kMetrics> metrics{};
    // The executions, and their threads, that the metrics lack because a value was unknown.
    double unknown_guards = 0;
    double threads_of_unknown_guards = 0;
    double unknown_accesses = 0;
    Origin origin;
    uint32_t patterns_seen = 0;
  };

  explicit Tally(const Program& program)
      : segments(program.segments.size()), instructions(program.instructions.size()) {}

  // Becomes the mean of itself and `other`, of which that has the given share.
  void Mix(const Tally& other, double share);
  // Takes executions and threads from `control`, which counted only those, on more blocks. The cost
  // of each access is scaled to go with them.
  void Refine(const Program& program, const Tally& control);
  // The largest relative difference from `other` in the figures of any instruction, where one that
  // seldom runs counts for less.
  double Distance(const Program& program, const Tally& other) const;

  std::vector<OfSegment> segments;
  std::vector<OfInstruction> instructions;
  // By instruction: those of a few of its accesses that cost more than the ideal.
  std::map<uint32_t, std::vector<recording::AccessPattern>> patterns;
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_COUNT_TALLY_H_
