#include "attribution/projection/waiting.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "attribution/model/stall_reasons.h"
#include "warpline/figures.h"

namespace warpline {
namespace {

using StallName = std::pair<std::string_view, std::string_view>;  // The reason and its words.
using StallTimes = std::map<StallName, double>;

StallName GeneralName(std::string_view reason) {
  const model::StallReason known = model::FindStallReason(reason);
  return {reason, known == model::StallReason::kNotInTable ? reason : RowOf(known).words};
}

// The row that names the producer's kind of operation. Its reason is always one that the hardware
// reported for the waiter, so where the two disagree it is the general row of that reason.
const model::StallRow& RowOfWait(const attribution::FollowedWait& wait) {
  const model::StallRow& general_long = RowOf(model::kLongScoreboard);
  const model::StallRow& general_short = RowOf(model::kShortScoreboard);
  const model::StallRow* expected = &general_short;
  for (const model::StallRow& row : model::kStalls) {
    if ((row.producers & model::AnyOf(wait.producer_operation)) != 0) expected = &row;
  }
  const bool is_long = expected->reason == general_long.reason;
  if (is_long ? wait.on_long_scoreboard : wait.on_short_scoreboard) return *expected;
  return wait.on_long_scoreboard ? general_long : general_short;
}

StallTimes TimesOf(const Cost& cost) {
  StallTimes times;
  if (cost.samples == 0) return times;
  for (const Stall& stall : cost.stalls) {
    const double share = static_cast<double>(stall.samples) / static_cast<double>(cost.samples);
    times[GeneralName(stall.reason)] += static_cast<double>(cost.time_ns) * share;
  }
  return times;
}

std::vector<StallShare> AsShares(const StallTimes& times) {
  // Less than a nanosecond is what rounding leaves of a wait that was moved elsewhere.
  std::vector<std::pair<double, const StallName*>> parts;
  parts.reserve(times.size());
  double total_ns = 0;
  for (const auto& [name, ns] : times) {
    if (ns < 1) continue;
    parts.emplace_back(ns, &name);
    total_ns += ns;
  }
  for (auto& [share, name] : parts) share /= total_ns;
  std::sort(parts.begin(), parts.end(), [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : *a.second < *b.second;
  });
  std::vector<StallShare> shares;
  shares.reserve(parts.size());
  for (const auto& [share, name] : parts) {
    shares.push_back({std::string(name->first), std::string(name->second), share});
  }
  return shares;
}

}  // namespace

std::vector<StallShare> StallShares(const Cost& cost) { return AsShares(TimesOf(cost)); }

void attribution::DescribeWaiting(std::span<const FollowedWait> waits, Kernel& kernel) {
  std::vector<StallTimes> spent;
  spent.reserve(kernel.lines.size());
  for (const Line& line : kernel.lines) spent.push_back(TimesOf(line.cost));
  std::vector<StallTimes> caused = spent;
  for (const FollowedWait& wait : waits) {
    const model::StallRow& row = RowOfWait(wait);
    const StallName exact(row.reason, row.words);
    const StallName general = GeneralName(row.reason);
    const auto ns = static_cast<double>(wait.time_ns);
    spent[wait.waiter_line][general] -= ns;
    spent[wait.waiter_line][exact] += ns;
    caused[wait.waiter_line][general] -= ns;
    caused[wait.producer_line][exact] += ns;
  }
  StallTimes of_kernel;
  for (size_t i = 0; i < kernel.lines.size(); ++i) {
    Line& line = kernel.lines[i];
    line.waiting = AsShares(spent[i]);
    line.caused_waiting = AsShares(caused[i]);
    for (const StallShare& part : line.waiting) {
      of_kernel[{part.reason, part.words}] += part.share * static_cast<double>(line.cost.time_ns);
    }
  }
  kernel.waiting = AsShares(of_kernel);
}

}  // namespace warpline
