#include "emulate/count/result.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "recording/studied.h"

namespace warpline::emulate {
namespace {

namespace metric = recording::metric;
using recording::UnknownCounts;

// If no more than this share of an instruction's executions is unknown, the rest stand for them.
constexpr double kTolerableUnknown = 0.05;

constexpr std::array<const char*, kMetrics> kMetricNames{
    metric::kThreadsPredicatedOn, metric::kDivergentBranches,     metric::kGlobalRequests,
    metric::kGlobalSectors,       metric::kGlobalSectorsIdeal,    metric::kLocalSectors,
    metric::kSharedWavefronts,    metric::kSharedWavefrontsIdeal, metric::kBulkCopyBytes};

constexpr double kLargestCount = 0x1p56;  // So that sums over a kernel do not overflow.

// What one tally says of one instruction.
struct Row {
  Row(const Tally& tally, size_t segment_index, size_t index)
      : tally(&tally), segment(&tally.segments[segment_index]), own(&tally.instructions[index]) {
    const double tolerable = kTolerableUnknown * segment->executions;
    if (own->unknown_guards > tolerable) unknown_parts |= UnknownCounts::kPredication;
    // An access that is seldom enabled may be unknown each time that it is. Each known one costs at
    // least 1, which bounds their number.
    const auto& costs = own->metrics;
    const double known =
        costs[kRequests] + costs[kLocalSectors] + costs[kIdealWavefronts] + costs[kBulkBytes];
    if (own->unknown_accesses > std::min(tolerable, kTolerableUnknown * known))
      unknown_parts |= UnknownCounts::kAccesses;
    if (segment->unknown) unknown_parts = UnknownCounts::kExecutions;
  }

  Origin origin() const { return segment->unknown.value_or(own->origin); }
  int Ignorance() const { return segment->unknown ? 3 : std::popcount(unknown_parts); }

  const Tally* tally;
  const Tally::OfSegment* segment;
  const Tally::OfInstruction* own;
  uint8_t unknown_parts = 0;
};

std::optional<recording::AccessPattern> UsualPattern(const Tally& tally, uint32_t index) {
  const auto found = tally.patterns.find(index);
  if (found == tally.patterns.end()) return std::nullopt;
  const std::vector<recording::AccessPattern>& seen = found->second;
  for (const recording::AccessPattern& each : seen) {
    if (3 * std::ranges::count(seen, each) > 2 * std::ssize(seen)) return each;
  }
  return recording::AccessPattern{.access_bytes = seen.front().access_bytes};
}

void AddCounts(const Row& row, uint32_t pc, recording::FunctionCounts& counts) {
  const double executions = row.segment->executions;
  // Counts are whole numbers. All are scaled with the executions, so that their ratios stay.
  const double scale = std::max(1.0, std::round(executions)) / executions;
  const auto add = [&](const char* name, double value) {
    const double rounded = std::min(std::round(value * scale), kLargestCount);
    if (rounded > 0) counts[name][pc] = static_cast<uint64_t>(rounded);
  };
  const double threads = row.segment->threads;
  add(metric::kInstructions, executions);
  add(metric::kThreads, threads);
  const auto& metrics = row.own->metrics;
  if ((row.unknown_parts & UnknownCounts::kPredication) == 0) {
    const double known_threads = threads - row.own->threads_of_unknown_guards;
    add(kMetricNames[kThreadsGuardedOff],
        threads * (1 - metrics[kThreadsGuardedOff] / known_threads));
    add(kMetricNames[kDivergences], metrics[kDivergences]);
  }
  if ((row.unknown_parts & UnknownCounts::kAccesses) != 0) return;
  for (size_t each = kRequests; each < kMetrics; ++each) {
    add(kMetricNames[each], metrics[each] * executions / (executions - row.own->unknown_accesses));
  }
}

// The layouts that a warpgroup's product can read have no conflicts, so its size gives its cost.
void AddProductCounts(const Row& row, uint32_t rows, uint32_t pc,
                      recording::FunctionCounts& counts) {
  constexpr double kRowsInWavefront = 4, kWarps = 4;
  const double executions = std::max(1.0, std::round(row.segment->executions)) *
                            (1 - row.own->metrics[kThreadsGuardedOff] / row.segment->threads);
  const auto wavefronts = static_cast<uint64_t>(
      std::min(std::round(executions * rows / kRowsInWavefront / kWarps), kLargestCount));
  if (wavefronts == 0) return;
  counts[metric::kSharedWavefronts][pc] = counts[metric::kSharedWavefrontsIdeal][pc] = wavefronts;
}

}  // namespace

std::set<Cause> CausesOfUnknowns(const Program& program, const Tally& tally) {
  std::set<Cause> causes;
  for (size_t segment = 0; segment < program.segments.size(); ++segment) {
    for (size_t i = program.segments[segment].begin; i < program.segments[segment].end; ++i) {
      if (const Row row(tally, segment, i); row.unknown_parts != 0)
        causes.insert(row.origin().cause);
    }
  }
  return causes;
}

recording::CountedLaunch ToCountedLaunch(const symbolize::KernelImage& image,
                                         recording::CubinId cubin, const Program& program,
                                         const Tally& plain, const Tally* with_data) {
  recording::CountedLaunch launch{.source = recording::CountSource::kEmulated,
                                  .metrics = {metric::kInstructions, metric::kThreads}};
  launch.metrics.insert(kMetricNames.begin(), kMetricNames.end());
  std::vector<recording::FunctionCounts> counts(image.functions.size());
  std::vector<std::map<uint32_t, UnknownCounts>> unknown(counts.size());
  std::vector<std::map<uint32_t, recording::AccessPattern>> patterns(counts.size());
  std::vector<uint32_t> last_warps(counts.size());
  for (size_t segment = 0; segment < program.segments.size(); ++segment) {
    for (uint32_t i = program.segments[segment].begin; i < program.segments[segment].end; ++i) {
      Row row(plain, segment, i);
      if (row.unknown_parts != 0 && with_data != nullptr) {
        // Where it knows no more, it still knows better why.
        const Row other(*with_data, segment, i);
        launch.used_device_data |= other.Ignorance() < row.Ignorance();
        if (other.Ignorance() <= row.Ignorance()) row = other;
      }
      const auto [function, pc] = program.Locate(i);
      const uint16_t product_rows = program.instructions[i].shared_rows;
      Origin origin = row.origin();
      if (product_rows == kUnknownRows && row.unknown_parts == 0 && row.segment->executions > 0) {
        origin = {.instruction = i, .cause = Cause::kInstruction};
        row.unknown_parts = UnknownCounts::kAccesses;
      } else if (product_rows != 0 && row.unknown_parts == UnknownCounts::kPredication) {
        row.unknown_parts |= UnknownCounts::kAccesses;
      }
      if (row.unknown_parts != 0) {
        const auto [origin_function, origin_pc] = program.Locate(origin.instruction);
        unknown[function][pc] = {
            row.unknown_parts, origin.cause,
            origin_function == function ? "" : image.functions[origin_function].name, origin_pc};
      }
      if (row.segment->unknown || row.segment->executions <= 0) continue;
      AddCounts(row, pc, counts[function]);
      if (std::exchange(last_warps[function], row.segment->warps) != row.segment->warps) {
        counts[function][recording::studied::kWarps][pc] = row.segment->warps;
      }
      if ((row.unknown_parts & UnknownCounts::kAccesses) != 0) continue;
      if (product_rows != 0) AddProductCounts(row, product_rows, pc, counts[function]);
      if (const auto pattern = UsualPattern(*row.tally, i)) patterns[function][pc] = *pattern;
    }
  }
  for (size_t i = 0; i < counts.size(); ++i) {
    const recording::FunctionKey key{cubin, image.functions[i].name};
    if (!counts[i].empty() || i == 0) launch.functions[key] = std::move(counts[i]);
    if (!unknown[i].empty()) launch.unknown[key] = std::move(unknown[i]);
    if (!patterns[i].empty()) launch.patterns[key] = std::move(patterns[i]);
  }
  return launch;
}

}  // namespace warpline::emulate
