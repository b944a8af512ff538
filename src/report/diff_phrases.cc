#include "report/diff_phrases.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "report/diff.h"
#include "report/numbers.h"

namespace warpline::report {
namespace {

std::string TimeOrDash(std::optional<uint64_t> ns, bool estimated) {
  if (!ns) return kUnknown;
  return *ns == 0 ? kZero : (estimated ? kEstimateMark : "") + Duration(static_cast<double>(*ns));
}

}  // namespace

std::string OldTime(const Difference& time) { return TimeOrDash(time.old_ns, time.old_estimated); }
std::string NewTime(const Difference& time) { return TimeOrDash(time.new_ns, time.new_estimated); }

bool HasEstimates(const Comparison& comparison) {
  const auto is_marked = [](const auto& row) {
    return (row.time.old_ns && row.time.old_estimated) ||
           (row.time.new_ns && row.time.new_estimated);
  };
  return std::ranges::any_of(comparison.kernels, is_marked) ||
         std::ranges::any_of(comparison.callers, is_marked);
}

std::string ChangeText(const Difference& time) {
  if (time.change == Change::kUnchanged) {
    return time.noise_ns == 0 && !(time.old_ns && time.new_ns) ? "unknown" : "within noise";
  }
  const auto old_ns = static_cast<double>(time.old_ns.value_or(0));
  const auto new_ns = static_cast<double>(time.new_ns.value_or(0));
  if (old_ns == 0 || new_ns == 0) return NameOf(time.change);
  const double factor = std::max(old_ns, new_ns) / std::min(old_ns, new_ns);
  if (factor >= 2) return absl::StrCat(Factor(factor), " ", NameOf(time.change));
  return absl::StrFormat("%+.1f%%", 100 * (new_ns / old_ns - 1));
}

std::string DiffHeadline(const Difference& time) {
  if (!time.old_ns || !time.new_ns) return "Nothing to compare: a profile has no kernels.";
  // Noise is summed over the kernels that both sides have, and there may be none.
  const std::string noise =
      time.noise_ns == 0 ? "" : " · noise ±" + Duration(static_cast<double>(time.noise_ns));
  return absl::StrCat("GPU time ", OldTime(time), " → ", NewTime(time), " · ", ChangeText(time),
                      noise);
}

std::vector<std::string> ChangeRemarks(const KernelComparison& kernel) {
  std::vector<std::string> remarks;
  if (kernel.old_launches && kernel.new_launches && kernel.old_launches != kernel.new_launches) {
    remarks.push_back(absl::StrCat(Grouped(*kernel.old_launches), " → ",
                                   Counted(*kernel.new_launches, "launch", "launches")));
  }
  const std::string& was = kernel.old_verdict.summary;
  const std::string& now = kernel.new_verdict.summary;
  if (kernel.time.change != Change::kUnchanged && !was.empty() && !now.empty() && was != now) {
    remarks.push_back(absl::StrCat("was ", was, ", now ", now));
  }
  return remarks;
}

}  // namespace warpline::report
