#include "advice/proposals.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"

namespace warpline::advice {
namespace {

// Faults of two kinds become one finding if mending both gains this much more than the product of
// their gains.
constexpr double kGainOfTwoKinds = 1.5;

// Measured gains lie between these powers of the estimate, in about four cases of five.
constexpr double kLowPower = 0.55;
constexpr double kHighPower = 1.45;
// A small gain can be a few times its estimate, up to this factor of the whole.
constexpr double kLeastSpread = 1.15;

struct Estimated {
  Proposal proposal;
  Edit edit;
  double speedup = 1;
  std::vector<uint32_t> other_lines;
  std::string other_fix;
};

void Absorb(const Estimated& other, const Edit& edit, double speedup, Estimated& into) {
  into.edit = edit;
  into.speedup = speedup;
  into.proposal.sure_share = std::min(into.proposal.sure_share, other.proposal.sure_share);
  std::vector<uint32_t> lines = other.other_lines;
  if (other.proposal.line) lines.insert(lines.begin(), *other.proposal.line);
  for (const uint32_t line : lines) {
    if (line != into.proposal.line && std::ranges::count(into.other_lines, line) == 0)
      into.other_lines.push_back(line);
  }
}

Edit Together(const SpeedModel& speed_model, std::span<const Estimated> all, const Estimated* but) {
  Edit edit = speed_model.Unchanged();
  for (const Estimated& each : all) {
    if (&each != but) edit = speed_model.Combined(edit, each.edit);
  }
  return edit;
}

// Makes one finding of the lines that have the same fault, leaving out those that gain nothing,
// alone or with the others. `all` must have the best first.
Estimated JoinLines(const SpeedModel& speed_model, std::vector<Estimated> all) {
  constexpr size_t kMostLines = 64;
  constexpr double kLeastGain = 1.01;
  if (all.size() > kMostLines) all.erase(all.begin() + kMostLines, all.end());
  const double of_all = speed_model.Speedup(Together(speed_model, all, nullptr));
  for (size_t i = all.size(); i-- > 0 && all.size() > 1;) {
    if (all[i].speedup < kLeastGain &&
        of_all < kLeastGain * speed_model.Speedup(Together(speed_model, all, &all[i]))) {
      all.erase(all.begin() + static_cast<ptrdiff_t>(i));
    }
  }
  // Of loads and stores, those that are worth more come first.
  const std::string first_kind = all[0].proposal.kind;
  const auto others = std::stable_partition(all.begin(), all.end(), [&](const Estimated& each) {
    return each.proposal.kind == first_kind;
  });
  const auto worth = [&](std::span<const Estimated> some) {
    return speed_model.Speedup(Together(speed_model, some, nullptr));
  };
  if (worth({others, all.end()}) > worth({all.begin(), others}))
    std::rotate(all.begin(), others, all.end());
  const Edit edit = all.size() > 1 ? Together(speed_model, all, nullptr) : all[0].edit;
  for (size_t i = 1; i < all.size(); ++i) Absorb(all[i], edit, speed_model.Speedup(edit), all[0]);
  const auto of_other_kind = std::ranges::find_if(
      all, [&](const Estimated& each) { return each.proposal.kind != all[0].proposal.kind; });
  if (of_other_kind != all.end())
    absl::StrAppend(&all[0].proposal.message, " ", of_other_kind->proposal.message);
  return all[0];
}

// Joins the two of different kinds that gain most from each other, if any do.
void JoinKinds(const SpeedModel& speed_model, Language language, std::vector<Estimated>& all) {
  std::ranges::stable_sort(all, std::greater(), &Estimated::speedup);
  constexpr size_t kMostTried = 6;
  std::optional<std::pair<size_t, size_t>> best;
  double best_speedup = all.empty() ? 0 : all[0].speedup;
  for (size_t a = 0; a < std::min(all.size(), kMostTried); ++a) {
    for (size_t b = a + 1; b < std::min(all.size(), kMostTried); ++b) {
      if (all[a].proposal.kind == all[b].proposal.kind) continue;
      const double speedup = speed_model.Speedup(speed_model.Combined(all[a].edit, all[b].edit));
      if (speedup > best_speedup && speedup > kGainOfTwoKinds * all[a].speedup * all[b].speedup) {
        best = {a, b};
        best_speedup = speedup;
      }
    }
  }
  if (!best) return;
  Estimated& first = all[best->first];
  const Estimated& second = all[best->second];
  Absorb(second, speed_model.Combined(first.edit, second.edit), best_speedup, first);
  absl::StrAppend(&first.proposal.message, " The gain also depends on fixing a second fault. ",
                  second.proposal.message);
  if (second.proposal.fix != first.proposal.fix)
    first.other_fix = FixText(second.proposal.fix, language);
  all.erase(all.begin() + static_cast<ptrdiff_t>(best->second));
}

}  // namespace

std::optional<model::Finding> Unestimated(const Proposal& proposal, Language language) {
  const std::string_view fix = FixText(proposal.fix, language);
  if (fix.empty()) return std::nullopt;
  return model::Finding{.kind = proposal.kind,
                        .line = proposal.line,
                        .message = proposal.message,
                        .fix = std::string(fix)};
}

Findings Estimate(const SpeedModel& speed_model, Proposals proposals, Language language) {
  Findings findings;
  std::map<std::pair<std::string, Fix>, std::vector<Estimated>> by_kind;
  for (Proposal& proposal : proposals) {
    std::optional<model::Finding> finding = Unestimated(proposal, language);
    if (!finding) continue;
    if (const std::optional<Edit> edit = proposal.edit) {
      const Fix fix = proposal.fix == Fix::kPadRowsAsSaid ? Fix::kPadRows : proposal.fix;
      // Loads and stores that are scattered alike are mended by one edit.
      by_kind[{fix == Fix::kCoalesce ? "" : finding->kind, fix}].push_back(
          {std::move(proposal), *edit, speed_model.Speedup(*edit)});
    } else {
      findings.push_back(*std::move(finding));
    }
  }
  std::vector<Estimated> all;
  for (auto& [kind, alike] : by_kind) {
    std::ranges::stable_sort(alike, std::greater(), &Estimated::speedup);
    all.push_back(JoinLines(speed_model, std::move(alike)));
  }
  JoinKinds(speed_model, language, all);
  for (const Estimated& each : all) {
    model::Finding finding = Unestimated(each.proposal, language).value_or(model::Finding{});
    if (!each.other_fix.empty()) absl::StrAppend(&finding.fix, " ", each.other_fix);
    finding.other_lines = each.other_lines;
    finding.estimated_speedup = each.speedup;
    finding.estimated_speedup_range = {
        std::pow(each.speedup, kLowPower * each.proposal.sure_share),
        std::min(std::max(std::pow(each.speedup, kHighPower),
                          std::min(kLeastSpread * each.speedup, std::pow(each.speedup, 4))),
                 speed_model.Ceiling(each.edit))};
    if (each.proposal.best_case) {
      double& high = finding.estimated_speedup_range[1];
      high = std::max(high, speed_model.Speedup(*each.proposal.best_case));
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace warpline::advice
