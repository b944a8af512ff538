#include "advice/compare/compare.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "advice/compare/callers.h"
#include "advice/compare/matching.h"
#include "advice/load.h"
#include "recording/loss.h"
#include "recording/recording.h"
#include "warpline/figures.h"

namespace warpline::advice {
namespace {

constexpr double kStandardErrors = 3;
// Clocks and the placement of data differ from one run to the next, which no single run can
// measure. These are shares of a kernel's time.
constexpr double kMeasuredDrift = 0.02;
constexpr double kEstimatedDrift = 0.05;
// Waits shift between neighbouring lines with the timing of a run. This is a share of the kernel.
constexpr double kLineDrift = 0.01;

double Ns(std::optional<uint64_t> ns) { return static_cast<double>(ns.value_or(0)); }

double Growth(const Difference& time) { return Ns(time.new_ns) - Ns(time.old_ns); }

Difference Judge(std::optional<uint64_t> old_ns, std::optional<uint64_t> new_ns, double noise_ns) {
  constexpr double kMostNs = 0x1p63;
  Difference time{old_ns, new_ns, static_cast<uint64_t>(std::min(kMostNs, noise_ns))};
  if (std::abs(Growth(time)) <= noise_ns) return time;
  time.change = Growth(time) > 0 ? (old_ns ? Change::kSlower : Change::kAdded)
                                 : (new_ns ? Change::kFaster : Change::kRemoved);
  return time;
}

// A kernel has no time only if it was neither sampled nor timed.
std::optional<uint64_t> KnownNs(const Kernel& kernel) {
  return kernel.cost.time_ns > 0 ? std::optional(kernel.cost.time_ns) : std::nullopt;
}

bool HasUnknownTime(const KernelComparison& row) {
  return row.old_kernel && row.new_kernel && !(row.time.old_ns && row.time.new_ns);
}

double Samples(const Kernel& kernel) {
  return std::max(1.0, static_cast<double>(EffectiveSamples(kernel)));
}

double StandardErrorNs(const Kernel& kernel) {
  const double fallback =
      kernel.time_source == TimeSource::kEstimate ? 1 / std::sqrt(Samples(kernel)) : 0;
  return kernel.time_error.value_or(fallback) * Ns(kernel.cost.time_ns);
}

double KernelNoiseNs(const Kernel& a, const Kernel& b) {
  const bool measured = a.time_source == b.time_source && a.time_source != TimeSource::kEstimate;
  return kStandardErrors * std::hypot(StandardErrorNs(a), StandardErrorNs(b)) +
         (measured ? kMeasuredDrift : kEstimatedDrift) *
             Ns(std::min(a.cost.time_ns, b.cost.time_ns));
}

// Waits for the scheduler or a pipe are shared among lines by the few samples that caught a warp
// issuing. That multiplies the variance of a line's caused time by the factor returned.
double VarianceFromPooledWaits(const Kernel& kernel) {
  const auto samples = [&](const char* reason) {
    return static_cast<double>(StallSamples(kernel.cost, reason)) *
           kernel.effective_sample_fraction;
  };
  const double turns = samples("not_selected") + samples("math_pipe_throttle");
  return 1 + Share(turns * turns, samples("selected") * Samples(kernel));
}

// The binomial error of a line's share, as time. A line that drew no sample may have had one.
double SamplingErrorNs(const Kernel& kernel, std::optional<uint64_t> line_ns) {
  const double share = Share(Ns(line_ns), Ns(kernel.cost.time_ns));
  const double variance = std::max(1.0, Samples(kernel) * share * (1 - share));
  return std::sqrt(variance * VarianceFromPooledWaits(kernel)) / Samples(kernel) *
         Ns(kernel.cost.time_ns);
}

// The part of the noise of a host line's time that is due to one profile.
double HostLineNoiseNs(const Results& results, std::optional<uint32_t> index) {
  constexpr double kApportionedDrift = 0.05;
  if (!index) return 0;
  const HostLine& line = results.host_lines[*index];
  double variance = 0;
  double drift_ns = line.apportioned ? kApportionedDrift * Ns(line.total_ns) : 0;
  for (const KernelShare& share : line.kernels) {
    const Kernel& kernel = results.kernels[share.kernel];
    variance += std::pow(StandardErrorNs(kernel) * ShareOfKernel(kernel, share.time_ns), 2);
    drift_ns += (IsEstimated(kernel) ? kEstimatedDrift : kMeasuredDrift) * Ns(share.time_ns);
  }
  return (kStandardErrors * std::sqrt(variance) + drift_ns) *
         Share(Ns(line.time_ns), Ns(line.total_ns));
}

template <typename Row>
void SortByChange(std::vector<Row>& rows) {
  const auto rank = [](const Row& row) {
    return std::pair(row.time.change != Change::kUnchanged, std::abs(Growth(row.time)));
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&rank](const Row& a, const Row& b) { return rank(a) > rank(b); });
}

std::set<std::string> DeviceNames(const Results& results) {
  std::set<std::string> names;
  for (const Device& device : results.devices) names.insert(device.name);
  return names;
}

class Comparer {
 public:
  Comparer(const Results& old_results, const Results& new_results)
      : old_(old_results), new_(new_results), blame_(old_results.blame && new_results.blame) {}

  Comparison Run() {
    Comparison comparison;
    double noise_ns = 0;  // Summed, since a change of clock moves all kernels together.
    for (const Match& match : MatchKernels(old_.results(), new_.results())) {
      comparison.kernels.push_back(CompareKernels(match));
      const KernelComparison& row = comparison.kernels.back();
      noise_ns += HasUnknownTime(row) ? std::abs(Growth(row.time)) : Ns(row.time.noise_ns);
    }
    SortByChange(comparison.kernels);
    comparison.time = Judge(TotalNs(old_.results()), TotalNs(new_.results()), noise_ns);
    comparison.callers = MatchCallers(old_.results(), new_.results());
    for (CallerComparison& row : comparison.callers) {
      row.time = Judge(row.time.old_ns, row.time.new_ns,
                       std::hypot(HostLineNoiseNs(old_.results(), row.old_line),
                                  HostLineNoiseNs(new_.results(), row.new_line)));
    }
    SortByChange(comparison.callers);
    Warn(comparison);
    return comparison;
  }

 private:
  static std::optional<uint64_t> TotalNs(const Results& results) {
    return results.kernels.empty() ? std::nullopt : std::optional(results.time_ns);
  }

  KernelComparison CompareKernels(const Match& match) {
    KernelComparison row{.old_kernel = match.old_index, .new_kernel = match.new_index};
    const Kernel* before = match.old_index ? &old_.results().kernels[*match.old_index] : nullptr;
    const Kernel* after = match.new_index ? &new_.results().kernels[*match.new_index] : nullptr;
    if (before != nullptr) {
      row.name = before->name;
      row.short_name = before->short_name;
      row.old_launches = before->launches;
      row.old_verdict = before->verdict;
      row.time = {.old_ns = KnownNs(*before), .change = Change::kRemoved};
    }
    if (after != nullptr) {
      row.name = after->name;
      row.short_name = after->short_name;
      row.new_launches = after->launches;
      row.new_verdict = after->verdict;
      row.time = {.new_ns = KnownNs(*after), .change = Change::kAdded};
    }
    if (before == nullptr || after == nullptr) return row;

    row.time = Judge(before->cost.time_ns, after->cost.time_ns, KernelNoiseNs(*before, *after));
    for (const Match& lines : MatchLines(old_, *before, new_, *after)) {
      row.lines.push_back(CompareLines(*before, *after, lines));
    }
    if (!KnownNs(*before) || !KnownNs(*after)) {
      const auto leave_open = [&](Difference& time) {
        time = {.old_ns = KnownNs(*before) ? time.old_ns : std::nullopt,
                .new_ns = KnownNs(*after) ? time.new_ns : std::nullopt};
      };
      leave_open(row.time);
      for (LineComparison& line : row.lines) leave_open(line.time);
    }
    SortByChange(row.lines);
    return row;
  }

  // Fills in what one side knows of a line, and returns its time.
  uint64_t Describe(Side& side, const Line& line, LineComparison& row,
                    std::optional<uint32_t>& number) const {
    if (line.location) number = line.location->line;
    row.file = side.Path(line);
    row.function = line.function;
    if (const std::string_view text = side.Text(line); !text.empty()) {
      row.edited = !row.text.empty() && row.text != text;
      row.text = text;
    }
    return blame_ ? line.cost.caused_ns : line.cost.time_ns;
  }

  LineComparison CompareLines(const Kernel& before, const Kernel& after, const Match& match) {
    LineComparison row{.old_line = match.old_index, .new_line = match.new_index};
    std::optional<uint64_t> old_ns;
    std::optional<uint64_t> new_ns;
    if (match.old_index)
      old_ns = Describe(old_, before.lines[*match.old_index], row, row.old_number);
    if (match.new_index)
      new_ns = Describe(new_, after.lines[*match.new_index], row, row.new_number);
    const double kernel_ns = Ns(std::max(before.cost.time_ns, after.cost.time_ns));
    const double noise_ns =
        kStandardErrors *
            std::hypot(SamplingErrorNs(before, old_ns), SamplingErrorNs(after, new_ns)) +
        KernelNoiseNs(before, after) * Share(std::max(Ns(old_ns), Ns(new_ns)), kernel_ns) +
        kLineDrift * kernel_ns;
    row.time = Judge(old_ns, new_ns, noise_ns);
    return row;
  }

  void Warn(Comparison& comparison) const {
    std::vector<Warning>& warnings = comparison.warnings;
    for (const auto& [side, name] : {std::pair(&old_, "old"), std::pair(&new_, "new")}) {
      for (Warning warning : side->results().warnings) {
        if (warning.is_note) continue;
        warning.message = absl::StrCat("In the ", name, " profile: ", warning.message);
        warnings.push_back(std::move(warning));
      }
    }
    const std::set<std::string> old_devices = DeviceNames(old_.results());
    const std::set<std::string> new_devices = DeviceNames(new_.results());
    if (!old_devices.empty() && !new_devices.empty() && old_devices != new_devices) {
      warnings.push_back(
          {"different_devices",
           absl::StrCat("The profiles are from different GPUs: ", absl::StrJoin(old_devices, ", "),
                        " and ", absl::StrJoin(new_devices, ", "), ".")});
    }
    if (std::any_of(comparison.kernels.begin(), comparison.kernels.end(), [](const auto& row) {
          return row.old_launches && row.new_launches && row.old_launches != row.new_launches;
        })) {
      warnings.push_back({"different_launches",
                          "Some kernels were launched more often in one profile than in the other. "
                          "Times are totals over all launches.",
                          true});
    }
  }

  Side old_;
  Side new_;
  bool blame_;
};

void MarkEstimates(const Results& before, const Results& after, Comparison& comparison) {
  comparison.time.old_estimated = IsEstimated(before);
  comparison.time.new_estimated = IsEstimated(after);
  for (KernelComparison& kernel : comparison.kernels) {
    Difference& time = kernel.time;
    time.old_estimated = kernel.old_kernel && IsEstimated(before.kernels[*kernel.old_kernel]);
    time.new_estimated = kernel.new_kernel && IsEstimated(after.kernels[*kernel.new_kernel]);
    for (LineComparison& line : kernel.lines) {
      line.time.old_estimated = time.old_estimated;
      line.time.new_estimated = time.new_estimated;
    }
  }
  const auto is_estimated = [](const Results& results, std::optional<uint32_t> index) {
    if (!index) return false;
    const HostLine& line = results.host_lines[*index];
    return line.apportioned || MixOf(results, line.kernels).estimated;
  };
  for (CallerComparison& caller : comparison.callers) {
    caller.time.old_estimated = is_estimated(before, caller.old_line);
    caller.time.new_estimated = is_estimated(after, caller.new_line);
  }
}

}  // namespace

Comparison Compare(const Results& old_results, const Results& new_results) {
  Comparison comparison = Comparer(old_results, new_results).Run();
  MarkEstimates(old_results, new_results, comparison);
  return comparison;
}

bool EndsEarlier(const Results& old_results, const Results& new_results) {
  // A program with an endless kernel loses its tail in every run.
  const auto is_new = [&](std::string_view code) {
    const auto has_code = [&](const Warning& warning) { return warning.code == code; };
    return std::ranges::any_of(new_results.warnings, has_code) &&
           std::ranges::none_of(old_results.warnings, has_code);
  };
  return new_results.partial || is_new(recording::loss::kTail.code) ||
         is_new(recording::kCuptiDetached) || is_new(recording::kUnreadablePart);
}

std::vector<std::string> Regressions(const Comparison& comparison, double percent) {
  if (!comparison.time.old_ns || !comparison.time.new_ns) {
    return {"A profile has no kernels, so there is nothing to compare."};
  }
  std::vector<std::string> reasons;
  const auto check = [&](const std::string& name, const Difference& time) {
    if (time.change != Change::kSlower || 100 * Growth(time) <= percent * Ns(time.old_ns)) return;
    reasons.push_back(absl::StrFormat("%s is %.1f%% slower, and the limit is %g%%.", name,
                                      100 * Growth(time) / std::max(1.0, Ns(time.old_ns)),
                                      percent));
  };
  check("The total", comparison.time);
  for (const KernelComparison& kernel : comparison.kernels) {
    if (100 * Ns(kernel.time.new_ns) >= Ns(comparison.time.new_ns)) {
      check(kernel.short_name, kernel.time);
    }
    if (HasUnknownTime(kernel) && kernel.time.old_ns &&
        100 * Ns(kernel.time.old_ns) >= Ns(comparison.time.old_ns)) {
      reasons.push_back(kernel.short_name + " was neither sampled nor timed in the new profile.");
    }
  }
  return reasons;
}

}  // namespace warpline::advice
