#include "report/phrases.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "report/numbers.h"
#include "report/selection.h"
#include "report/text.h"

namespace warpline::report {
namespace {

constexpr double kNotablePart = 0.05;  // Of a kernel's time, for a remark.

// "a", "a and b", or "a, b and c". `items` is not empty.
std::string Enumerated(const std::vector<std::string>& items) {
  if (items.size() == 1) return items.front();
  return absl::StrJoin(items.begin(), items.end() - 1, ", ") + " and " + items.back();
}

// "a", "a and b", or "a and 7 others".
std::string FewNames(const std::set<std::string>& names) {
  if (names.size() <= 2) return absl::StrJoin(names, " and ");
  return absl::StrCat(*names.begin(), " and ", names.size() - 1, " others");
}

std::string LaunchesPhrase(const Results& results) {
  const bool all_known = std::all_of(results.kernels.begin(), results.kernels.end(),
                                     [](const Kernel& kernel) { return kernel.launches; });
  if (!all_known && results.launches == 0) return "";
  return (all_known ? " in " : " in over ") + Counted(results.launches, "launch", "launches");
}

std::string SamplesPhrase(const Results& results) {
  constexpr double kNotableShare = 0.02;
  if (results.unattributed_share > kNotableShare) {
    const std::string lost = !results.lost_samples ? ", losses unknown"
                             : *results.lost_samples == 0
                                 ? ""
                                 : ", " + Grouped(*results.lost_samples) + " lost";
    return absl::StrCat(Counted(results.samples, "sample"), ", and ",
                        Grouped(results.unattributed_samples), " (",
                        Percent(results.unattributed_share), ") that belong to no kernel", lost);
  }
  if (results.samples == 0 && results.lost_samples.value_or(0) == 0) return "no samples";
  const std::string samples = Counted(results.samples, "sample");
  if (!results.lost_samples) return samples + ", losses unknown";
  return absl::StrCat(
      samples, ", ", *results.lost_samples == 0 ? "none" : Grouped(*results.lost_samples), " lost");
}

std::string ProcessName(const Process& process) {
  return process.rank ? absl::StrCat("rank ", *process.rank) : absl::StrCat("pid ", process.pid);
}

// Of the process that ran longest: the others ran beside it.
std::string WallRemark(const Results& results) {
  const Process& process =
      *std::max_element(results.processes.begin(), results.processes.end(),
                        [](const Process& a, const Process& b) { return a.wall_ns < b.wall_ns; });
  std::string remark = "Wall time " + Duration(process.wall_ns);
  if (results.processes.size() > 1) absl::StrAppend(&remark, " (", ProcessName(process), ")");
  absl::StrAppend(&remark, ". warpline took ", Duration(process.setup_ns), " to set up");
  // Wall time begins at the trigger, if collection waited for one.
  if (process.setup_ns > process.wall_ns) remark += ", partly before that wall time began";
  if (process.counting_windows == 0) return remark + ".";
  return absl::StrCat(remark, " and ", Duration(process.counting_ns), " to count ",
                      Counted(process.counting_windows, "launch", "launches"),
                      ", which the program's own timers include.");
}

std::string ImbalanceRemark(const Results& results, const Imbalance& imbalance,
                            const std::vector<uint64_t>& times, bool estimated) {
  const auto time_of = [&](size_t index) {
    return absl::StrCat(estimated ? kEstimateMark : "", Duration(times[index]), " (",
                        ProcessName(results.processes[index]), ")");
  };
  return absl::StrCat("GPU time in ", imbalance.processes, " processes: from ",
                      time_of(imbalance.least), " to ", time_of(imbalance.most), ", which is ",
                      Factor(imbalance.most_over_mean), " the mean.");
}

std::string Dimensions(const std::array<uint32_t, 3>& size) {
  const int used = size[2] > 1 ? 3 : size[1] > 1 ? 2 : 1;
  return absl::StrJoin(size.begin(), size.begin() + used, "×");
}

// `kernel` must have a counted shape.
std::string CountedLaunchText(const Kernel& kernel) {
  return (kernel.counted_launches > 1 ? "the mean launch (" : "one launch (") +
         ShapeText(kernel.counted_shape.value_or(LaunchShape{})) + ")";
}

std::string ShapesRemark(const Kernel& kernel) {
  constexpr size_t kMostShapes = 3;
  std::vector<std::string> parts;
  for (const ShapeTime& each : Top(kernel.shapes, kMostShapes)) {
    parts.push_back(absl::StrCat(Percent(ShareOfKernel(kernel, each.time_ns)), " in ",
                                 Counted(each.launches, "launch", "launches"), " of ",
                                 ShapeText(each.shape)));
  }
  if (const size_t rest = kernel.shapes.size() - parts.size(); rest > 0) {
    parts.push_back("the rest in " + Counted(rest, "other shape"));
  }
  return "Time by shape: " + absl::StrJoin(parts, "; ") + ".";
}

// "line 7", "lines 7–9 and 12", with the file's name unless it is `usual_file`. `numbers` is not
// empty.
std::string LineNumbers(const Results& results, uint32_t file, std::optional<uint32_t> usual_file,
                        const std::set<uint32_t>& numbers) {
  return absl::StrCat(numbers.size() == 1 ? "line " : "lines ", NumbersText(numbers),
                      file == usual_file ? "" : " of " + FileLabel(results.files[file].path));
}

}  // namespace

std::string NumbersText(const std::set<uint32_t>& numbers) {
  std::vector<std::string> runs;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = first;
    while (std::next(last) != numbers.end() && *std::next(last) == *last + 1) ++last;
    runs.push_back(first == last ? absl::StrCat(*first) : absl::StrCat(*first, "–", *last));
    first = std::next(last);
  }
  return Enumerated(runs);
}

std::string KernelNumbersText(const std::set<uint32_t>& numbers) {
  return (numbers.size() == 1 ? "Kernel " : "Each of kernels ") + NumbersText(numbers);
}

KernelCells CellsOf(const Results& results, const Kernel& kernel) {
  const uint64_t ns = kernel.cost.time_ns;
  const std::optional<double> per_launch = TimePerLaunchNs(kernel);
  return {.time = KernelTime(kernel, ns),
          .error = HasNotableTimeError(kernel) ? "±" + Percent(kernel.time_error.value_or(0)) : "",
          .share = ns > 0 ? Percent(ShareOfAllKernels(results, ns)) : kUnknown,
          .launches = kernel.launches ? Grouped(*kernel.launches) : kUnknown,
          .per_launch = per_launch
                            ? (IsEstimated(kernel) ? kEstimateMark : "") + Duration(*per_launch)
                            : kUnknown};
}

std::string OtherKernelsText(const Results& results, size_t shown) {
  const auto rest = std::span(results.kernels).subspan(shown);
  if (rest.empty()) return "";
  uint64_t ns = 0;
  for (const Kernel& kernel : rest) ns += kernel.cost.time_ns;
  const bool estimated =
      std::ranges::any_of(rest, [](const Kernel& kernel) { return IsEstimated(kernel); });
  const std::string time = absl::StrCat(": ", estimated ? kEstimateMark : "", Duration(ns), ", ",
                                        Percent(ShareOfAllKernels(results, ns)));
  return absl::StrCat(Counted(rest.size(), "more kernel"), ns > 0 ? time : "", ".");
}

std::string FilterText(const Results& results) {
  if (results.filtered_out_ns == 0) return "";
  return "Kernels that do not match the filter are left out. They have " +
         Percent(ShareOfAllKernels(results, results.filtered_out_ns)) + " of all GPU time.";
}

std::vector<std::string> WholeKernelFigures(const Kernel& kernel) {
  std::vector<std::string> waits;
  for (const StallShare& waiting : Top(kernel.waiting, kLeadingWaits)) {
    waits.push_back(waiting.words + " " + Percent(waiting.share));
  }
  std::vector<std::string> figures;
  if (!waits.empty()) {
    figures.push_back("waiting on " + absl::StrJoin(waits, ", "));
    if (kernel.cost.samples < kFewSamples) {
      figures.back() += " of " + Counted(kernel.cost.samples, "sample");
    }
  }
  if (const double threads = ActiveThreads(kernel.cost).value_or(0); threads > 0) {
    figures.push_back(absl::StrFormat("%.1f threads", threads));
  }
  if (const double coalesced = Coalescing(kernel.cost).value_or(0); coalesced > 0) {
    figures.push_back(Percent(coalesced) + " coalesced");
  }
  if (const double conflicts = BankConflicts(kernel.cost).value_or(0);
      conflicts >= kNotableConflicts) {
    figures.push_back(Factor(conflicts) + " bank conflicts");
  }
  return figures;
}

std::string KernelTime(const Kernel& kernel, uint64_t ns) {
  if (!IsKnownTime(kernel, ns)) return kUnknown;
  if (ns == 0) return kZero;
  return (IsEstimated(kernel) ? kEstimateMark : "") + Duration(ns);
}

std::string TotalTime(const Results& results) {
  return (IsEstimated(results) ? kEstimateMark : "") + Duration(results.time_ns);
}

std::vector<std::string> Headline(const Results& results) {
  std::set<std::string> programs;
  std::set<std::string> devices;
  for (const Process& process : results.processes) programs.insert(process.program);
  for (const Device& device : results.devices) devices.insert(device.name);
  programs.erase("");
  devices.erase("");
  std::vector<std::string> parts = {FewNames(programs), FewNames(devices)};
  std::erase(parts, "");
  if (results.kernels.empty()) {
    parts.emplace_back("no kernels to show");
  } else {
    parts.push_back((results.time_ns == 0 ? "unknown time" : TotalTime(results)) + " on the GPU" +
                    LaunchesPhrase(results));
    parts.push_back(SamplesPhrase(results));
  }
  if (results.partial) parts.emplace_back("partial recording");
  return parts;
}

std::vector<std::string> RunRemarks(const Results& results) {
  if (results.processes.empty()) return {};
  std::vector<std::string> remarks = {WallRemark(results)};
  std::vector<uint64_t> times;
  bool overlaps = false;
  for (const Process& process : results.processes) {
    times.push_back(process.kernel_ns);
    overlaps |= process.kernel_ns > process.wall_ns;
  }
  if (overlaps) remarks[0] += " GPU time is a sum over kernels, which may run at once.";
  if (const auto imbalance = ImbalanceOf(results, times)) {
    remarks.push_back(ImbalanceRemark(results, *imbalance, times, IsEstimated(results)));
  }
  return remarks;
}

std::vector<std::string> KernelRemarks(const Results& results, const Kernel& kernel) {
  std::vector<std::string> remarks = TimeRemarks(results, kernel);
  if (HasNotableTimeError(kernel)) {
    remarks.insert(remarks.begin(), "Its time has a standard error of " +
                                        Percent(kernel.time_error.value_or(0)) + ".");
  }
  std::ranges::move(DetailRemarks(results, kernel), std::back_inserter(remarks));
  return remarks;
}

std::vector<std::string> TimeRemarks(const Results& results, const Kernel& kernel) {
  std::vector<std::string> remarks;
  if (kernel.shared_gpu) {
    remarks.emplace_back(
        IsEstimated(kernel)
            ? "Kernels of other streams delayed it. The time shown is what it would take alone."
            : "Its time may include waiting for SMs that kernels of other streams were using.");
  }
  if (kernel.grid_wait_share >= kNotablePart) {
    remarks.push_back("It was launched early, and spent " + Percent(kernel.grid_wait_share) +
                      " of its stay on the GPU waiting for the kernel before it. The time shown "
                      "leaves that out.");
  }
  const std::vector<uint64_t>& times = kernel.time_ns_by_process;
  const auto imbalance = ImbalanceOf(results, times);
  if (imbalance && imbalance->most_over_mean >= 1 + kNotablePart) {
    remarks.push_back(ImbalanceRemark(results, *imbalance, times, IsEstimated(kernel)));
  }
  return remarks;
}

std::vector<std::string> DetailRemarks(const Results& results, const Kernel& kernel) {
  std::vector<std::string> remarks;
  if (kernel.unbalanced && kernel.sm_utilization) {
    remarks.push_back("SMs were busy for only " + Percent(*kernel.sm_utilization) +
                      " of its time, although its grid could fill them. Its lines show where the "
                      "work is, which may not be what the slowest blocks wait for.");
  }
  if (kernel.available_sms) {
    remarks.push_back("It ran in a green context, and is judged against that context's " +
                      Counted(*kernel.available_sms, "SM") + ".");
  }
  if (!kernel.shapes.empty() && kernel.cost.time_ns > 0 &&
      ShareOfKernel(kernel, kernel.shapes.front().time_ns) < 1 - kNotablePart &&
      kernel.shapes.size() > 1) {
    remarks.push_back(ShapesRemark(kernel));
  }
  if (kernel.shape && kernel.counted_shape &&
      ShapeText(*kernel.shape) != ShapeText(*kernel.counted_shape)) {
    remarks.push_back("Counts are of " + CountedLaunchText(kernel) + ", but others (" +
                      ShapeText(*kernel.shape) + ") took the most time.");
  }
  if (kernel.counts_used_device_data && kernel.launches != 1) {
    remarks.emplace_back(
        "Its counts depend on device data that was read once. Other launches may have other data, "
        "and so other counts.");
  }
  // Where all counts are emulated, the legend says so once.
  if (kernel.counts_source == CountsSource::kEmulated &&
      std::ranges::count(results.kernels, std::optional(CountsSource::kHardware),
                         &Kernel::counts_source) > 0) {
    remarks.emplace_back("Its counts are emulated, not the hardware's.");
  }
  return remarks;
}

std::vector<std::string> KernelFacts(const Kernel& kernel) {
  std::vector<std::string> facts;
  if (kernel.shape) facts.push_back(ShapeText(*kernel.shape));
  if (kernel.resources) {
    const uint64_t shared = uint64_t{kernel.resources->static_shared_bytes} +
                            (kernel.shape ? kernel.shape->dynamic_shared_bytes : 0);
    facts.push_back(Counted(kernel.resources->registers, "register"));
    if (shared > 0) facts.push_back(Grouped(shared) + " B shared");
    if (kernel.resources->local_bytes > 0) {
      facts.push_back(Grouped(kernel.resources->local_bytes) + " B local");
    }
  }
  if (kernel.sm_utilization) facts.push_back("SMs " + Percent(*kernel.sm_utilization) + " busy");
  facts.push_back(Counted(kernel.cost.samples, "sample"));
  if (const uint64_t samples = EffectiveSamples(kernel); samples > 0 && samples < kFewSamples) {
    absl::StrAppend(&facts.back(), ", so shares are ±", std::ceil(100 * ShareMargin(0.5, samples)),
                    " points");
  }
  facts.emplace_back(IsEstimated(kernel)                        ? "time estimated"
                     : kernel.time_source == TimeSource::kTrace ? "timed by trace"
                                                                : "timed by events");
  if (kernel.counted_shape) {
    const bool emulated = kernel.counts_source == CountsSource::kEmulated;
    facts.push_back((emulated ? "emulated counts of " : "counts of ") + CountedLaunchText(kernel));
  }
  return facts;
}

std::string InstructionText(const Kernel& kernel, const Instruction& instruction,
                            const Disassembly& sass) {
  const Function& function = kernel.functions[instruction.function];
  if (const auto code = sass.find({function.cubin, function.mangled_name}); code != sass.end()) {
    const auto text = code->second.find(instruction.pc);
    if (text != code->second.end()) return text->second;
  }
  return instruction.opcode.empty() ? "?" : instruction.opcode;
}

std::string ShapeText(const LaunchShape& shape) {
  if (shape.grid[0] == 0) return "many grid sizes";
  return "grid " + Dimensions(shape.grid) + ", block " + Dimensions(shape.block);
}

std::string LineName(const Results& results, const Line& line) {
  if (!line.location) return line.function.empty() ? "code without a line" : line.function;
  return absl::StrCat(FileLabel(results.files[line.location->file].path), ":", line.location->line);
}

std::vector<std::string> DependenceRemarks(const Results& results, const Kernel& kernel) {
  // The lines of one file that depend on the same thing, or all such code without a line.
  using Group = std::pair<std::string_view, std::optional<uint32_t>>;
  std::vector<Group> order;
  std::map<Group, std::set<uint32_t>> numbers;
  std::optional<uint32_t> usual_file;
  for (const uint32_t index : LinesByCausedTime(kernel)) {
    const Line& line = kernel.lines[index];
    if (!usual_file && line.location) usual_file = line.location->file;
    if (!line.depends_on) continue;
    const Group group(line.depends_on->text,
                      line.location ? std::optional(line.location->file) : std::nullopt);
    if (!numbers.contains(group)) order.push_back(group);
    numbers[group].insert(line.location.value_or(Location{}).line);
  }
  std::vector<std::string> remarks;
  remarks.reserve(order.size());
  for (const Group& group : order) {
    const auto& [text, file] = group;
    const std::string counts =
        file         ? "Counts of " + LineNumbers(results, *file, usual_file, numbers[group])
        : usual_file ? "Counts of code without a line"
                     : "Some of its counts";
    remarks.push_back(
        absl::StrCat(counts, " are unknown: they depend on ", std::string(text), "."));
  }
  return remarks;
}

const char* LackOfLines(const Kernel& kernel) {
  return HasOnlyCounts(kernel) && HasLines(kernel) ? "No time by line" : "No lines";
}

std::string PatternText(const AccessPattern& pattern) {
  if (pattern.text.empty()) return "";
  switch (pattern.operation) {
    case Operation::kGlobalLoad:
      return "Loads: " + pattern.text;
    case Operation::kGlobalStore:
      return "Stores: " + pattern.text;
    case Operation::kSharedLoad:
      return "Shared loads: " + pattern.text;
    case Operation::kSharedStore:
      return "Shared stores: " + pattern.text;
    default:
      return "Accesses: " + pattern.text;
  }
}

std::string WorthText(const Finding& finding) {
  if (!finding.has_estimate) return "";
  const std::string own = Factor(finding.estimated_speedup);
  const std::string total = Factor(finding.estimated_total_speedup);
  const std::string low = Factor(finding.estimated_speedup_range[0]);
  const std::string high = Factor(finding.estimated_speedup_range[1]);
  std::vector<std::string> details;
  if (low != high) details.push_back(low + " to " + high);
  if (total != own) details.push_back(total + " overall");
  return "Worth about " + own +
         (details.empty() ? "." : " (" + absl::StrJoin(details, "; ") + ").");
}

std::string LinesText(const Results& results, const Kernel& kernel,
                      std::span<const uint32_t> lines) {
  std::map<uint32_t, std::set<uint32_t>> by_file;
  for (const uint32_t index : lines) {
    if (const std::optional<Location>& at = kernel.lines[index].location)
      by_file[at->file].insert(at->line);
  }
  const std::optional<Location>& usual = kernel.lines.front().location;
  std::vector<std::string> parts;
  parts.reserve(by_file.size());
  for (const auto& [file, numbers] : by_file) {
    parts.push_back(
        LineNumbers(results, file, usual ? std::optional(usual->file) : std::nullopt, numbers));
  }
  return absl::StrJoin(parts, ", and ");
}

std::string FindingText(const Results& results, const Kernel& kernel, const Finding& finding) {
  if (finding.other_lines.empty()) return finding.message;
  const std::string others = LinesText(results, kernel, finding.other_lines);
  return others.empty() ? finding.message : finding.message + " The fix includes " + others + ".";
}

std::string FindingAndWorthText(const Results& results, const Kernel& kernel,
                                const Finding& finding) {
  return FindingText(results, kernel, finding) + (finding.has_estimate ? " " : "") +
         WorthText(finding);
}

}  // namespace warpline::report
