#include "attribution/breakdown/sample_check.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "attribution/gather/counted_launch.h"
#include "symbolize/cubin.h"

namespace warpline::attribution {
namespace {

// A sample looks at one of an SM's schedulers, and at one of the warps that this scheduler has.
constexpr double kSchedulersOfAnSm = 4;
constexpr double kMostWarpsOfAScheduler = 16;

// Fewer samples than both of these, in code that was never emulated, are ignored.
constexpr double kFewestStraySamples = 5;
constexpr double kLeastStrayShareOfKernel = 0.001;
// Such code may hold these shares of a line's samples, and of the samples at which it issued.
constexpr double kMostStrayShareOfSamples = 0.5;
constexpr double kMostStrayShareOfIssues = 0.1;
// A smaller amount of such code, as the slow path of a division is, spoils only the active threads.
constexpr double kFewestSidePathSamples = 3;
constexpr double kMostSidePathShare = 0.02;
// By what factor a line's issues must differ from the kernel's rate, and from what is possible.
constexpr double kRateTolerance = 4;
constexpr double kBoundTolerance = 2;

// How the sampled launches relate to the counted one.
struct SampledLaunches {
  double of_counted_shape = 0;
  double of_other_shapes = 0;
  // The most of the samples that may be those of other shapes. Such launches can draw more samples
  // in the same time, so this is twice their share of the time.
  double foreign_share = 0;
  double cycles_per_sample = 0;
  bool complete = true;  // Every launch is known, and next to no sample was lost.
};

SampledLaunches DescribeLaunches(const KernelFacts& facts) {
  SampledLaunches sampled;
  double samples = 0;
  double cycles = 0;
  for (const auto& [place, run] : facts.runs) {
    samples += run.samples;
    cycles += run.sm_cycles;
    sampled.complete &= run.samples_complete && !run.shapes.empty();
    for (const auto& [shape, launches, share, by_name, callers] : run.shapes) {
      const uint64_t count = launches.count - std::min(launches.count, launches.unsampled);
      (shape == facts.counted->shape ? sampled.of_counted_shape : sampled.of_other_shapes) +=
          static_cast<double>(count);
      sampled.complete &= share >= 1;
    }
  }
  if (samples > 0) sampled.cycles_per_sample = cycles / samples;
  double all_ns = 0;
  double other_ns = 0;
  for (const auto& [shape, ns] : TimeByShape(facts)) {
    all_ns += ns;
    if (shape != facts.counted->shape) other_ns += ns;
  }
  if (all_ns > 0) sampled.foreign_share = std::min(1.0, 2 * other_ns / all_ns);
  return sampled;
}

// What the counts and the samples say of a line, or of the whole kernel.
struct Tally {
  double samples = 0;
  double issues = 0;  // Samples of the reason "selected".
  // Those of the two above in code that was never emulated.
  double stray_samples = 0;
  double stray_issues = 0;
  // For the instructions of the kernel's own section that were emulated: their executions, and the
  // samples that caught them issuing.
  double executions = 0;
  double own_issues = 0;
  bool may_have_run = false;
};

class SampleCheck {
 public:
  SampleCheck(std::span<const PlacedInstruction> instructions, const KernelFacts& facts,
              double effective_sample_fraction)
      : launches_(DescribeLaunches(facts)), effective_sample_fraction_(effective_sample_fraction) {
    // An instruction is listed once for each of its callers.
    for (const PlacedInstruction& instruction : instructions) {
      Site& site = sites_[{instruction.section, instruction.pc}];
      site.issues += static_cast<double>(instruction.cost.SamplesOf(model::kSelected));
      site.unknown |= !instruction.cost.counts.any_known();
      site.executions += ExecutionsOf(instruction);
    }
    for (const PlacedInstruction& instruction : instructions) {
      Add(instruction, lines_[instruction.line]);
      Add(instruction, kernel_);
    }
  }

  std::map<uint32_t, Contradiction> Contradicted() const {
    std::map<uint32_t, Contradiction> contradicted;
    for (const auto& [index, line] : lines_) {
      if (MissesCode(line) || HasImpossibleRate(line)) {
        contradicted[index] = Contradiction::kAllCounts;
      } else if (MissesSidePath(line)) {
        contradicted[index] = Contradiction::kActiveThreads;
      }
    }
    return contradicted;
  }

 private:
  struct Site {
    double executions = 0;
    double issues = 0;
    bool unknown = false;
    bool may_have_run() const { return unknown || executions > 0; }
  };

  static double ExecutionsOf(const PlacedInstruction& instruction) {
    return static_cast<double>(instruction.cost.counts.OrZero(model::kInstructions));
  }

  // Whether the mean behind a Poisson count `high` is above that behind `low` by five standard
  // deviations. The square root of such a count has a standard deviation of one half.
  bool ClearlyAbove(double high, double low) const {
    return (std::sqrt(high) - std::sqrt(low)) * std::sqrt(effective_sample_fraction_) > 2.5;
  }

  Site SiteAt(uint32_t function, uint32_t pc) const {
    const auto found = sites_.find(std::pair(function, pc));
    return found == sites_.end() ? Site{} : found->second;
  }

  void Add(const PlacedInstruction& instruction, Tally& tally) const {
    const uint32_t function = instruction.section;
    const Site site = SiteAt(function, instruction.pc);
    const Site before = SiteAt(function, instruction.pc - symbolize::kInstructionBytes);
    const auto samples = static_cast<double>(instruction.cost.samples);
    const auto issues = static_cast<double>(instruction.cost.SamplesOf(model::kSelected));
    tally.samples += samples;
    tally.issues += issues;
    tally.may_have_run |= site.may_have_run();
    if (!site.may_have_run()) {
      // While a branch resolves, its warp is reported at the instruction that follows it in memory.
      tally.stray_samples += before.may_have_run() ? issues : samples;
      tally.stray_issues += issues;
    }
    // The samples of other sections are shared among kernels by inference, or may be missing.
    if (function == 0 && !site.unknown && site.executions > 0) {
      tally.executions += ExecutionsOf(instruction);
      tally.own_issues += site.issues * ExecutionsOf(instruction) / site.executions;
    }
  }

  bool MissesCode(const Tally& line) const {
    const double stray = line.stray_samples - launches_.foreign_share * kernel_.samples;
    if (stray < std::max(kFewestStraySamples, kLeastStrayShareOfKernel * kernel_.samples)) {
      return false;
    }
    const double foreign_issues = launches_.foreign_share * kernel_.issues;
    return !line.may_have_run || ClearlyAbove(stray, kMostStrayShareOfSamples * line.samples) ||
           ClearlyAbove(line.stray_issues, foreign_issues + kMostStrayShareOfIssues * line.issues);
  }

  // Few threads take such a path, so even a small share of it lowers the line's active threads.
  bool MissesSidePath(const Tally& line) const {
    const double stray = line.stray_samples - launches_.foreign_share * kernel_.samples;
    return stray >= kFewestSidePathSamples &&
           (stray > kMostSidePathShare * line.samples ||
            line.stray_issues > kMostSidePathShare * line.issues);
  }

  // An issue is the less likely to be sampled the more warps its scheduler has, and that number
  // changes within a kernel. So a line must both stand out from the rest of its kernel and lie
  // outside what any number of warps allows.
  bool HasImpossibleRate(const Tally& line) const {
    if (!launches_.complete || line.executions == 0 || !(launches_.cycles_per_sample > 0)) {
      return false;
    }
    const double usual = kernel_.own_issues * line.executions / kernel_.executions;
    const double per_launch = line.executions / kSchedulersOfAnSm / launches_.cycles_per_sample;
    const double most = per_launch * (launches_.of_counted_shape + launches_.of_other_shapes);
    const double least = per_launch * launches_.of_counted_shape / kMostWarpsOfAScheduler;
    const double upper = std::max(usual * kRateTolerance, most * kBoundTolerance) +
                         launches_.foreign_share * kernel_.issues;
    const double lower =
        std::min(usual * (1 - launches_.foreign_share) / kRateTolerance, least / kBoundTolerance);
    return ClearlyAbove(line.own_issues, upper) || ClearlyAbove(lower, line.own_issues);
  }

  const SampledLaunches launches_;
  const double effective_sample_fraction_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, Site> sites_;  // By function and pc.
  std::map<uint32_t, Tally> lines_;
  Tally kernel_;
};

}  // namespace

std::map<uint32_t, Contradiction> ContradictedLines(std::span<const PlacedInstruction> instructions,
                                                    const KernelFacts& facts,
                                                    double effective_sample_fraction) {
  return SampleCheck(instructions, facts, effective_sample_fraction).Contradicted();
}

}  // namespace warpline::attribution
