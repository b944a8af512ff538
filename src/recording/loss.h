// Every way in which data can be lost, in one table.

#ifndef WARPLINE_RECORDING_LOSS_H_
#define WARPLINE_RECORDING_LOSS_H_

#include <array>
#include <string_view>

namespace warpline::recording {

enum class Severity {
  kNote,  // The numbers shown are right.
  kLoss,  // The numbers shown lack something.
};

struct LossInfo {
  std::string_view code;  // Stored in files and shown in JSON, so it never changes.
  Severity severity;
  bool counts_samples;    // The counter is a number of samples, not of events or records.
  std::string_view what;  // Follows the counter: "12 samples were ...".
  std::string_view remedy;
};

namespace loss {
inline constexpr LossInfo kDroppedSamples{"samples_dropped", Severity::kLoss, true,
                                          "samples were dropped by the hardware",
                                          "Sample less often, with a larger --period."};
inline constexpr LossInfo kOverflow{
    "buffer_overflow", Severity::kLoss, false,
    "overflows of the sample buffer each lost an unknown number of samples",
    "Sampling went on less often. Start with a larger --period to lose none."};
inline constexpr LossInfo kFailedRead{
    "samples_unread", Severity::kLoss, false,
    "reads of the sample buffer failed, so the number of lost samples is unknown",
    "`warpline doctor` checks the set-up."};
inline constexpr LossInfo kTail{
    "tail_lost", Severity::kLoss, false,
    "GPU contexts were busy or had failed when profiling ended, so their last 0.3 s may be missing",
    "Let the GPU finish its work before Stop or exit."};
inline constexpr LossInfo kForeignSamples{
    "samples_outside_user_code", Severity::kNote, true,
    "samples belong to no kernel, because CUPTI did not say which code they fell in",
    "It names neither the driver's copies and memsets nor the code that tracing adds, and it can "
    "miss a kernel of the program's. A run with `--collect timeline` misses no kernel's time."};
inline constexpr LossInfo kUnknownGraph{
    "graph_launches_unknown", Severity::kLoss, false,
    "launches were of graphs whose kernels could not all be listed, so launch counts are too low",
    "That is so for a conditional node, and for a graph that was instantiated before profiling "
    "began. `--collect timeline` counts them."};
inline constexpr LossInfo kEarlierGraph{
    "graphs_from_before", Severity::kLoss, false,
    "launches were of graphs that were built before profiling began. Their kernels are sampled, "
    "but have no counts and no callers, since nobody saw their arguments or who added them",
    "For those, profile the program from before it builds its graphs."};
inline constexpr LossInfo kDroppedActivities{"activities_dropped", Severity::kLoss, false,
                                             "timeline records were dropped by CUPTI",
                                             "Profile a shorter stretch, with --launches."};
inline constexpr LossInfo kUnfinishedActivities{
    "activities_unfinished", Severity::kLoss, false,
    "kernels or copies had not ended when profiling did, and are not in the timeline",
    "Let the GPU finish its work before Stop or exit."};
inline constexpr LossInfo kUnwrittenActivities{
    "activities_unwritten", Severity::kLoss, false,
    "timeline records could not be written; kernel totals include them",
    "Free some disk space, or record to another disk with -o."};
inline constexpr LossInfo kActivitiesPastLimit{
    "activities_past_limit", Severity::kNote, false,
    "timeline records came after the timeline was full; kernel totals include them",
    "Choose the stretch to keep with --kernel, --skip or `--start manual`."};
}  // namespace loss

inline constexpr std::array kLosses{
    loss::kDroppedSamples,      loss::kOverflow,
    loss::kFailedRead,          loss::kTail,
    loss::kForeignSamples,      loss::kUnknownGraph,
    loss::kDroppedActivities,   loss::kUnfinishedActivities,
    loss::kUnwrittenActivities, loss::kActivitiesPastLimit,
    loss::kEarlierGraph,
};

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_LOSS_H_
