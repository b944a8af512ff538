// What to collect, and how to analyse and show it.

#ifndef WARPLINE_OPTIONS_H_
#define WARPLINE_OPTIONS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace warpline {

enum class Collect {
  kLines,     // Samples, emulated counts, and times from events.
  kTimeline,  // Samples, emulated counts, and a trace of every kernel, copy and call.
  kSamples,   // Samples alone. Times are estimates.
};

// Which kernels are counted. Counts come from running a few of a kernel's blocks on the CPU, and in
// the second call of Profiler::RunTwice also from the hardware.
enum class Count {
  // Those that have line tables. The hardware counts none once NCCL or peer access is in use.
  kWithLines,
  kAll,  // Library kernels too. The hardware counts them beside NCCL or peer access as well.
  kNone,
  kAuto,  // As kAll for emulation, and as kWithLines for the hardware.
};

struct CollectOptions {
  Collect collect = Collect::kLines;
  // Profiles only kernels whose demangled name contains a match of this RE2 expression. Nothing is
  // sampled, timed or counted until one is launched.
  std::string kernel;
  uint64_t skip = 0;      // Lets this many launches (that match `kernel`) pass first.
  uint64_t launches = 0;  // Ends collection after this many launches. 0 is no limit.
  // Begins paused. Besides Profiler::Resume and Pause, cudaProfilerStart and cudaProfilerStop then
  // resume and pause collection.
  bool manual_start = false;
  // A sample every 2^period cycles on each SM, from 5 to 31. 0 picks one for the GPU's size.
  uint32_t period = 0;

  Count count = Count::kAuto;
  // Counts only this direct launch of each kernel, from 1. With 0, counts are of the shape that
  // took the most time: of its mean launch if they are emulated, and of its first if the
  // hardware's.
  uint32_t count_launch = 0;
  // The most CPU time that emulation may take, of which the end of collection waits for a tenth, or
  // for a second if that is more. Also the most time that the hardware's counting may take.
  std::chrono::milliseconds count_budget{10000};

  // Notes the host's stack and named ranges at launches.
  bool callers = true;
};

// Which frame of an instruction's inline chain gives it its line.
enum class InlineView {
  kUser,   // The innermost in the user's own code, else the innermost.
  kLeaf,   // The innermost.
  kOuter,  // The one in the kernel's own body.
};

struct AnalysisOptions {
  InlineView inline_view = InlineView::kUser;
  // Keeps only kernels whose demangled name contains a match of this RE2 expression.
  std::string kernel;
  // Where sources have moved to: pairs of old and new path prefixes.
  std::vector<std::pair<std::string, std::string>> source_map;
  // For results that others will see. If the recording was made without source text, none is read
  // from disk either, except through `source_map`.
  bool for_sharing = false;
};

// What the hotspots rank.
enum class RankBy {
  kKernel,
  kCaller,  // The host lines that launch kernels.
  kRange,
};

struct ReportOptions {
  size_t top = 0;    // The most kernels, and lines of each, to show. 0 is the format's default.
  size_t width = 0;  // Of text, in columns: 80 or more. 0 is 100.
  bool color = false;
  bool instructions = false;  // JSON lists each instruction too.
  RankBy by = RankBy::kKernel;
  // The repository's root, to which Markdown and SARIF make paths relative. If it is empty, that is
  // the Git checkout around the current folder, or else the current folder.
  std::string source_root;
};

}  // namespace warpline

#endif  // WARPLINE_OPTIONS_H_
