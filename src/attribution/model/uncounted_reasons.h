// The one table of the reasons for which a kernel has no counts.

#ifndef WARPLINE_ATTRIBUTION_MODEL_UNCOUNTED_REASONS_H_
#define WARPLINE_ATTRIBUTION_MODEL_UNCOUNTED_REASONS_H_

#include <optional>
#include <string_view>

#include "recording/recording.h"
#include "warpline/results.h"

namespace warpline::model {

struct UncountedRow {
  UncountedReason reason;
  // Empty if the collector never records this reason, and the analysis infers it.
  std::optional<recording::Uncounted> recorded_as;
  std::string_view explanation;  // The cause and the remedy.
  bool emulation_may_help = false;
};

// clang-format off
inline constexpr UncountedRow kUncountedReasons[] = {
    {UncountedReason::kUnknown, std::nullopt,
     "The recording gives a reason that only a newer warpline can explain."},
    {UncountedReason::kSwitchedOff, recording::Uncounted::kSwitchedOff,
     "Counting was switched off. Leave out --count none."},
    {UncountedReason::kModeCollectsNoCounts, std::nullopt,
     "This mode collects no counts. Use `--collect lines`, or --rerun."},
    {UncountedReason::kNoLineTable, recording::Uncounted::kNoLineTable,
     "It has no line table. Compile with -lineinfo, or use --count all."},
    {UncountedReason::kTooFewLaunches, recording::Uncounted::kTooFewLaunches,
     "It was launched too few times to reach the launch that was to be counted. Run again without "
     "--count-launch. One launch is then enough, with or without --rerun."},
    {UncountedReason::kBudgetSpent, recording::Uncounted::kBudgetSpent,
     "The time for counting was used up. Raise --count-budget, or select it with --kernel."},
    {UncountedReason::kRecordingEndedFirst, std::nullopt,
     "The recording ended before it was counted, or is a timeline from an older release. Run "
     "again, or use --rerun."},
    {UncountedReason::kArgumentsUnseen, recording::Uncounted::kArgumentsUnseen,
     "Its arguments were not seen: it ran in a graph that was built before profiling began, or was "
     "launched from the GPU or by the deprecated cuLaunchGrid. Start profiling before a graph is "
     "built."},
    {UncountedReason::kNoCubin, recording::Uncounted::kNoCubin,
     "Its code was not recorded, so it could not be emulated. Use --rerun."},
    {UncountedReason::kUnknownArchitecture, recording::Uncounted::kUnknownArchitecture,
     "This release cannot emulate this GPU's instructions. Use --rerun."},
    {UncountedReason::kNotEmulated, recording::Uncounted::kNotEmulated,
     "Its code could not be read, or is too large or complex to emulate. Use --rerun."},
    {UncountedReason::kOnlyInGraphs, recording::Uncounted::kOnlyInGraphs,
     "It ran only in graphs, where the hardware cannot count.", true},
    {UncountedReason::kDeviceBusy, recording::Uncounted::kDeviceBusy,
     "The GPU was too busy with other work to count it. Choose another launch with --count-launch.",
     true},
    {UncountedReason::kTooLong, recording::Uncounted::kTooLong,
     "Counting it on the GPU would have taken longer than --count-budget allows.", true},
    {UncountedReason::kStreamCapture, recording::Uncounted::kStreamCapture,
     "The hardware cannot count while a stream is being captured.", true},
    {UncountedReason::kPeerAccess, recording::Uncounted::kPeerAccess,
     "NCCL or peer access is in use, so counting it on the GPU could hang.", true},
    {UncountedReason::kCuptiRefused, recording::Uncounted::kFailed,
     "CUPTI refused to count it. `warpline doctor` checks the set-up."},
    {UncountedReason::kGpuLacksBasicMetrics, std::nullopt,
     "This GPU does not count instructions and threads."},
};
// clang-format on

constexpr UncountedReason UncountedReasonOf(recording::Uncounted recorded) {
  for (const UncountedRow& row : kUncountedReasons) {
    if (row.recorded_as == recorded) return row.reason;
  }
  return UncountedReason::kUnknown;
}

constexpr const UncountedRow& RowOf(UncountedReason reason) {
  for (const UncountedRow& row : kUncountedReasons) {
    if (row.reason == reason) return row;
  }
  return kUncountedReasons[0];
}

}  // namespace warpline::model

#endif  // WARPLINE_ATTRIBUTION_MODEL_UNCOUNTED_REASONS_H_
