// The one table of the metrics that are counted for each instruction.
//
// To add a metric, give the public Counts a field and this table a row. Reading it from a
// recording, summing it, sharing it among callers, leaving it unknown and writing it as JSON all
// follow from the row.

#ifndef WARPLINE_ATTRIBUTION_MODEL_METRICS_H_
#define WARPLINE_ATTRIBUTION_MODEL_METRICS_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>

#include "recording/recording.h"
#include "warpline/results.h"

namespace warpline::model {

// What emulation must know of an instruction to count a metric, besides how often it ran.
enum class Needs : uint8_t {
  kNothingMore,
  kPredicates,
  kGlobalAddresses,
  kSharedAddresses,
  kLocalAddresses,
  kCopySizes,
};

// A field of the public Counts. Exactly one of the two pointers is set.
struct CountsField {
  constexpr CountsField(uint64_t warpline::Counts::*field) : required(field) {}
  constexpr CountsField(std::optional<uint64_t> warpline::Counts::*field) : optional(field) {}

  // A launch that lacks one of the required metrics is treated as if it had no counts at all.
  uint64_t warpline::Counts::*required = nullptr;
  std::optional<uint64_t> warpline::Counts::*optional = nullptr;
};

struct MetricRow {
  std::string_view name;    // In JSON, CSV and pprof. It never changes.
  const char* recorded_as;  // Its key in recording::FunctionCounts.
  CountsField field;
  Needs needs;
  // Whether CSV and pprof have it. A new column would move those after it, which scripts rely on.
  bool has_column = false;
};

// clang-format off
inline constexpr MetricRow kMetrics[] = {
    {"instructions", recording::metric::kInstructions,
     &warpline::Counts::instructions, Needs::kNothingMore, true},
    {"threads", recording::metric::kThreads,
     &warpline::Counts::threads, Needs::kNothingMore, true},
    {"threads_predicated_on", recording::metric::kThreadsPredicatedOn,
     &warpline::Counts::threads_predicated_on, Needs::kPredicates, true},
    {"global_requests", recording::metric::kGlobalRequests,
     &warpline::Counts::global_requests, Needs::kGlobalAddresses, true},
    {"global_sectors", recording::metric::kGlobalSectors,
     &warpline::Counts::global_sectors, Needs::kGlobalAddresses, true},
    {"global_sectors_ideal", recording::metric::kGlobalSectorsIdeal,
     &warpline::Counts::global_sectors_ideal, Needs::kGlobalAddresses, true},
    {"shared_wavefronts", recording::metric::kSharedWavefronts,
     &warpline::Counts::shared_wavefronts, Needs::kSharedAddresses, true},
    {"shared_wavefronts_ideal", recording::metric::kSharedWavefrontsIdeal,
     &warpline::Counts::shared_wavefronts_ideal, Needs::kSharedAddresses, true},
    {"local_sectors", recording::metric::kLocalSectors,
     &warpline::Counts::local_sectors, Needs::kLocalAddresses, true},
    {"divergent_branches", recording::metric::kDivergentBranches,
     &warpline::Counts::divergent_branches, Needs::kPredicates, true},
    {"bulk_copy_bytes", recording::metric::kBulkCopyBytes,
     &warpline::Counts::bulk_copy_bytes, Needs::kCopySizes},
};
// clang-format on

// An index into kMetrics.
using Metric = size_t;
inline constexpr Metric kMetricCount = std::size(kMetrics);

// A name that the table lacks does not compile.
consteval Metric MetricNamed(std::string_view name) {
  Metric metric = 0;
  while (kMetrics[metric].name != name) ++metric;
  return metric;
}

// The metrics that the analysis reasons about. The others need no constant.
inline constexpr Metric kInstructions = MetricNamed("instructions");
inline constexpr Metric kThreads = MetricNamed("threads");
inline constexpr Metric kThreadsPredicatedOn = MetricNamed("threads_predicated_on");
inline constexpr Metric kGlobalSectors = MetricNamed("global_sectors");
inline constexpr Metric kGlobalSectorsIdeal = MetricNamed("global_sectors_ideal");
inline constexpr Metric kSharedWavefronts = MetricNamed("shared_wavefronts");
inline constexpr Metric kSharedWavefrontsIdeal = MetricNamed("shared_wavefronts_ideal");
inline constexpr Metric kLocalSectors = MetricNamed("local_sectors");
inline constexpr Metric kBulkCopyBytes = MetricNamed("bulk_copy_bytes");
inline constexpr Metric kDivergentBranches = MetricNamed("divergent_branches");

}  // namespace warpline::model

#endif  // WARPLINE_ATTRIBUTION_MODEL_METRICS_H_
