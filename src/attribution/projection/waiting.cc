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

StallName NameOf(const model::StallRow& row) { return {row.reason, row.words}; }

// A scoreboard wait is named by its producer's kind of operation, if that goes with its reason.
StallName ExactName(model::StallReason reason, Operation producer) {
  if (IsAsynchronous(reason)) return NameOf(RowOf(reason));
  for (const model::StallRow& row : model::kStalls) {
    if (row.reason == RowOf(reason).reason && (row.producers & model::AnyOf(producer)) != 0) {
      return NameOf(row);
    }
  }
  return NameOf(RowOf(reason));
}

StallTimes TimesOf(const model::Cost& cost, const model::StallNames& names) {
  StallTimes times;
  for (const model::Stall& stall : cost.stalls) {
    const StallName name = IsAsynchronous(stall.key.reason) ? NameOf(RowOf(stall.key.reason))
                                                            : GeneralName(names.NameOf(stall.key));
    times[name] += static_cast<double>(cost.time.value_or(model::Time{}).spent_ns) *
                   (static_cast<double>(stall.samples) / static_cast<double>(cost.samples));
  }
  return times;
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

void attribution::DescribeWaiting(const model::Kernel& kernel, const model::StallNames& names,
                                  Kernel& result) {
  std::vector<StallTimes> spent;
  spent.reserve(kernel.lines.size());
  for (const model::Line& line : kernel.lines) spent.push_back(TimesOf(line.cost, names));
  std::vector<StallTimes> caused = spent;
  for (const model::Wait& wait : kernel.instruction_waits) {
    const uint32_t waiter_line = kernel.instructions[wait.waiter].line;
    const model::Instruction& producer = kernel.instructions[wait.producer];
    const StallName exact = ExactName(wait.reason, producer.operation);
    const StallName general = NameOf(RowOf(wait.reason));
    const auto ns = static_cast<double>(wait.time_ns);
    spent[waiter_line][general] -= ns;
    spent[waiter_line][exact] += ns;
    caused[waiter_line][general] -= ns;
    caused[producer.line][exact] += ns;
  }
  StallTimes of_kernel;
  for (size_t i = 0; i < kernel.lines.size(); ++i) {
    Line& line = result.lines[i];
    line.waiting = AsShares(spent[i]);
    line.caused_waiting = AsShares(caused[i]);
    for (const StallShare& part : line.waiting) {
      of_kernel[{part.reason, part.words}] += part.share * static_cast<double>(line.cost.time_ns);
    }
  }
  result.waiting = AsShares(of_kernel);
}

}  // namespace warpline
