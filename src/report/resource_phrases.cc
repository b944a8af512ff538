#include "report/resource_phrases.h"

#include <cmath>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/selection.h"

namespace warpline::report {
namespace {

// Such as "2.94 TB/s".
std::string Scaled(double amount, const char* unit) {
  std::string text = Abbreviated(std::llround(amount));
  text.insert(text.find_last_of("0123456789") + 1, " ");
  return text + unit;
}

const char* SourceWord(const Traffic& traffic) {
  return traffic.source == TrafficSource::kHardware ? "Measured" : "Modelled";
}

std::string DramPhrase(const Traffic& traffic) {
  if (!traffic.dram_bytes_per_second) return "";
  return absl::StrCat(
      "device memory moves ", Scaled(*traffic.dram_bytes_per_second, "B/s"),
      traffic.dram_utilization ? ", " + Percent(*traffic.dram_utilization) + " of its peak" : "");
}

std::string TensorPhrase(const Traffic& traffic) {
  const double busy = traffic.tensor_utilization.value_or(0);
  return busy >= 0.01 ? "tensor cores are " + Percent(busy) + " busy" : "";
}

std::string Sentence(const std::string& lead, std::vector<std::string> phrases) {
  std::erase(phrases, "");
  return phrases.empty() ? "" : absl::StrCat(lead, ": ", absl::StrJoin(phrases, "; "), ".");
}

std::string CachePhrase(const char* cache, std::optional<double> asked,
                        std::optional<double> reuse) {
  if (!asked || *asked == 0) return "";
  return absl::StrCat(cache, " gets requests for ", Scaled(*asked, "B/s"),
                      reuse ? ", of which " + Percent(1 - *reuse) + " miss" : "");
}

std::string FootprintSentence(const Results& results, const Kernel& kernel) {
  const Traffic& traffic = kernel.traffic;
  if (traffic.footprint_bytes.value_or(0) == 0) return "";
  const std::string text =
      "A launch touches " + Scaled(static_cast<double>(traffic.footprint_bytes.value_or(0)), "B");
  if (traffic.dram_bytes_per_second) return text + ".";
  const bool fits = traffic.footprint_bytes <= results.devices[kernel.device].l2_bytes;
  return absl::StrCat(text, fits ? ", which fits in the L2 cache" : "",
                      ". `warpline run --counters` measures how much reaches device memory.");
}

std::string PipesSentence(const Traffic& traffic) {
  std::vector<std::string> parts;
  for (const PipeUse& pipe : traffic.pipes) {
    if (pipe.utilization >= 0.01) parts.push_back(pipe.name + " " + Percent(pipe.utilization));
  }
  return parts.empty() ? "" : "Use of the pipes: " + absl::StrJoin(parts, ", ") + ".";
}

std::string RooflineSentence(const Traffic& traffic) {
  if (traffic.flops_per_second.value_or(0) == 0) return "";
  const std::string rate = "It computes " + Scaled(traffic.flops_per_second.value_or(0), "FLOP/s");
  if (!traffic.flops_per_byte || !traffic.ridge_flops_per_byte) return rate + ".";
  const auto figure = [](double value) {
    return value < 100 ? absl::StrFormat("%.3g", value) : absl::StrFormat("%.0f", value);
  };
  return absl::StrCat(
      rate, ", or ", figure(*traffic.flops_per_byte),
      " FLOP for each byte of device memory. The GPU's own balance is ",
      figure(*traffic.ridge_flops_per_byte), " FLOP a byte, so on a roofline its limit is ",
      traffic.flops_per_byte < traffic.ridge_flops_per_byte ? "bandwidth." : "arithmetic.");
}

std::string RoleName(const WarpRole& role) {
  const bool consecutive = role.warps.back() - role.warps.front() + 1 == role.warps.size();
  if (role.warps.size() == 1) return absl::StrCat(role.name, " (warp ", role.warps.front(), ")");
  return absl::StrCat(role.name, "s (warps ",
                      consecutive ? absl::StrCat(role.warps.front(), "–", role.warps.back())
                                  : absl::StrJoin(role.warps, ", "),
                      ")");
}

std::string WaitingPhrase(const Kernel& kernel, const WarpRole::Waiting& waiting) {
  const std::string share = Percent(waiting.share);
  if (!waiting.role)
    return absl::StrCat(share, " at ", waiting.words == "barrier" ? "barriers" : "mbarriers");
  const WarpRole& other = kernel.roles[*waiting.role];
  const std::string name = other.name + (other.warps.size() > 1 ? "s" : "");
  if (waiting.words == "bulk copy") return absl::StrCat(share, " for the copies of the ", name);
  return absl::StrCat(
      share, waiting.words == "tensor core" ? " for the products of the " : " for the ", name);
}

}  // namespace

std::string TrafficSummary(const Kernel& kernel) {
  return Sentence(SourceWord(kernel.traffic),
                  {DramPhrase(kernel.traffic), TensorPhrase(kernel.traffic)});
}

std::vector<std::string> TrafficSentences(const Results& results, const Kernel& kernel) {
  const Traffic& traffic = kernel.traffic;
  std::vector<std::string> sentences{
      Sentence(SourceWord(traffic),
               {CachePhrase("L1", traffic.l1_bytes_per_second, traffic.l1_reuse),
                CachePhrase("L2", traffic.l2_bytes_per_second, traffic.l2_reuse),
                DramPhrase(traffic), TensorPhrase(traffic)}),
      FootprintSentence(results, kernel), PipesSentence(traffic), RooflineSentence(traffic)};
  std::erase(sentences, "");
  return sentences;
}

std::vector<std::string> RoleSentences(const Results& results, const Kernel& kernel) {
  constexpr size_t kMostLines = 3;
  std::vector<std::string> sentences;
  for (const WarpRole& role : kernel.roles) {
    const bool one = role.warps.size() == 1;
    std::string text = absl::StrCat("The ", RoleName(role), one ? " works " : " work ",
                                    Percent(role.working_share), " of the time");
    std::vector<std::string> waits;
    for (const WarpRole::Waiting& waiting : role.waiting) {
      if (waiting.share >= 0.01) waits.push_back(WaitingPhrase(kernel, waiting));
    }
    if (!waits.empty())
      absl::StrAppend(&text, one ? ", and waits " : ", and wait ", absl::StrJoin(waits, " and "));
    const std::string lines = LinesText(results, kernel, Top(role.lines, kMostLines));
    sentences.push_back(
        lines.empty() ? text + "." : absl::StrCat(text, ". Most of that time is on ", lines, "."));
  }
  return sentences;
}

}  // namespace warpline::report
