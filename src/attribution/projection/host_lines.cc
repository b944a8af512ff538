#include "attribution/projection/host_lines.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "warpline/figures.h"

namespace warpline {
namespace {

// Less than this share of a total does not qualify it.
constexpr double kNegligibleShare = 0.01;

}  // namespace

KernelMix MixOf(const Results& results, const std::vector<KernelShare>& kernels) {
  struct Mean {
    void Add(std::optional<double> value, double ns) {
      (!value ? unknown_ns : *value > 0 ? known_ns : none_ns) += ns;
      sum += value.value_or(0) * ns;
    }
    std::optional<double> Get() const {
      if (unknown_ns >= kNegligibleShare * (unknown_ns + known_ns + none_ns)) return std::nullopt;
      return known_ns > 0 ? sum / known_ns : 0;
    }
    double sum = 0, known_ns = 0, unknown_ns = 0, none_ns = 0;
  } threads, coalescing;
  double all_ns = 0;
  double estimated_ns = 0;
  double sampled_ns = 0;
  KernelMix mix;
  for (const KernelShare& share : kernels) {
    const Kernel& kernel = results.kernels[share.kernel];
    const auto ns = static_cast<double>(share.time_ns);
    all_ns += ns;
    estimated_ns += IsEstimated(kernel) ? ns : 0;
    threads.Add(ActiveThreads(kernel.cost), ns);
    coalescing.Add(Coalescing(kernel.cost), ns);
    for (const StallShare& waiting : kernel.waiting) {
      auto same = std::ranges::find(mix.waiting, waiting.words, &StallShare::words);
      if (same == mix.waiting.end())
        same = mix.waiting.insert(same, {waiting.reason, waiting.words});
      same->share += waiting.share * ns;
      sampled_ns += waiting.share * ns;
    }
  }
  for (StallShare& waiting : mix.waiting) waiting.share /= std::max(1.0, sampled_ns);
  std::ranges::stable_sort(mix.waiting, std::greater(), &StallShare::share);
  mix.estimated = estimated_ns > 0 && estimated_ns >= kNegligibleShare * all_ns;
  mix.active_threads = threads.Get();
  mix.coalescing = coalescing.Get();
  return mix;
}

namespace attribution {
namespace {

// What the callers inside one host line or range add up to.
struct CallerTotal {
  struct OfKernel {
    uint64_t ns = 0;
    uint64_t apportioned_ns = 0;
  };

  void Add(uint32_t kernel, const Caller& caller) {
    total_ns += caller.time_ns;
    total_launches += caller.launches;
    sampled |= caller.launches_seen < caller.launches;
    kernels[kernel].ns += caller.time_ns;
    kernels[kernel].apportioned_ns += caller.apportioned ? caller.time_ns : 0;
  }

  // `all_apportioned_ns` is by kernel. Time that is shared only among its own callers is all its.
  template <typename Row>
  void Fill(const std::vector<uint64_t>& all_apportioned_ns, Row& row) const {
    row.time_ns = own_ns;
    row.total_ns = total_ns;
    row.launches_estimated = sampled;
    uint64_t shared_ns = 0;
    for (const auto& [kernel, part] : kernels) {
      row.kernels.push_back({kernel, part.ns});
      if (part.apportioned_ns < all_apportioned_ns[kernel]) shared_ns += part.apportioned_ns;
    }
    std::ranges::stable_sort(row.kernels, std::greater(), &KernelShare::time_ns);
    row.apportioned = shared_ns > 0 && static_cast<double>(shared_ns) >=
                                           kNegligibleShare * static_cast<double>(total_ns);
  }

  uint64_t own_ns = 0;
  uint64_t own_launches = 0;
  uint64_t total_ns = 0;
  uint64_t total_launches = 0;
  bool sampled = false;
  std::map<uint32_t, OfKernel> kernels;
  std::map<std::optional<uint32_t>, uint64_t> own_ns_by_user_frame;
  std::map<std::string, uint64_t> own_ns_by_operator;
};

template <typename Key>
Key Leading(const std::map<Key, uint64_t>& times) {
  if (times.empty()) return {};
  return std::ranges::max_element(times, {}, &std::pair<const Key, uint64_t>::second)->first;
}

class CallerTotals {
 public:
  explicit CallerTotals(Results& results) : results_(results) {}

  void Add(uint32_t kernel, const Caller& caller) {
    AddToLines(kernel, caller);
    for (const std::string& name : std::set(caller.ranges.begin(), caller.ranges.end()))
      ranges_[name].Add(kernel, caller);
    if (!caller.ranges.empty()) ranges_[caller.ranges.back()].own_ns += caller.time_ns;
  }

  void Finish(const std::vector<uint64_t>& apportioned_ns) {
    for (const auto& [key, total] : lines_) {
      HostLine& line = results_.host_lines.emplace_back();
      total.Fill(apportioned_ns, line);
      line.frame = key.first;
      line.user_frame = Leading(total.own_ns_by_user_frame);
      line.operator_name = line.frame ? Leading(total.own_ns_by_operator) : key.second;
      line.launches = total.own_launches;
    }
    std::ranges::stable_sort(results_.host_lines, std::greater(), &HostLine::time_ns);
    for (const auto& [name, total] : ranges_) {
      RangeTime& range = results_.ranges.emplace_back(RangeTime{name, total.total_launches});
      total.Fill(apportioned_ns, range);
    }
    std::ranges::stable_sort(results_.ranges, std::greater(), &RangeTime::total_ns);
  }

 private:
  void AddToLines(uint32_t kernel, const Caller& caller) {
    std::optional<uint32_t> innermost;
    std::optional<uint32_t> user_frame;
    std::set<uint32_t> seen;  // A recursive line counts once.
    for (const uint32_t index : caller.frames) {
      const HostFrame& frame = results_.host_frames[index];
      if (frame.is_framework || !seen.insert(index).second) continue;
      if (!innermost) innermost = index;
      if (!user_frame && frame.is_user_code) user_frame = index;
      lines_[{index, ""}].Add(kernel, caller);
    }
    const std::string& name =
        caller.autograd_node.empty() ? caller.operator_name : caller.autograd_node;
    if (!innermost && name.empty()) return;
    CallerTotal& own = lines_[{innermost, innermost ? "" : name}];
    if (!innermost) own.Add(kernel, caller);
    own.own_ns += caller.time_ns;
    own.own_launches += caller.launches;
    own.own_ns_by_user_frame[user_frame] += caller.time_ns;
    own.own_ns_by_operator[caller.operator_name] += caller.time_ns;
  }

  Results& results_;
  std::map<std::pair<std::optional<uint32_t>, std::string>, CallerTotal> lines_;
  std::map<std::string, CallerTotal> ranges_;
};

// A range for each step of a program would otherwise give each kernel thousands of callers.
void JoinLesserCallers(std::vector<Caller>& callers) {
  constexpr size_t kKeptApart = 100;
  if (callers.size() <= 2 * kKeptApart) return;
  std::map<std::tuple<std::vector<uint32_t>, std::string, std::string>, Caller> joined;
  for (size_t i = kKeptApart; i < callers.size(); ++i) {
    const Caller& each = callers[i];
    const auto [entry, is_new] =
        joined.try_emplace({each.frames, each.operator_name, each.autograd_node}, each);
    if (is_new) continue;
    Caller& sum = entry->second;
    sum.ranges.erase(std::ranges::mismatch(sum.ranges, each.ranges).in1, sum.ranges.end());
    sum.launches += each.launches;
    sum.launches_seen += each.launches_seen;
    sum.time_ns += each.time_ns;
    sum.apportioned |= each.apportioned;
  }
  callers.resize(kKeptApart);
  for (auto& [key, caller] : joined) callers.push_back(std::move(caller));
  std::ranges::stable_sort(callers, std::greater(), &Caller::time_ns);
}

}  // namespace

void TotalCallers(Results& results) {
  CallerTotals totals(results);
  std::vector<uint64_t> apportioned_ns;
  for (Kernel& kernel : results.kernels) {
    uint64_t exact_ns = 0;
    for (const Caller& caller : kernel.callers) {
      totals.Add(apportioned_ns.size(), caller);
      exact_ns += caller.apportioned ? 0 : caller.time_ns;
    }
    apportioned_ns.push_back(kernel.cost.time_ns - exact_ns);
    JoinLesserCallers(kernel.callers);
  }
  totals.Finish(apportioned_ns);
}

}  // namespace attribution
}  // namespace warpline
