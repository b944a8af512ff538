// Why warps wait, in plain words.

#ifndef WARPLINE_REPORT_STALLS_H_
#define WARPLINE_REPORT_STALLS_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "warpline/results.h"

namespace warpline::report {

struct StallInfo {
  std::string_view reason;  // NVIDIA's name.
  std::string_view words;   // Completes "waiting on". No two are alike.
  std::string_view family;  // Reasons of one family share a colour.
  std::string_view meaning;
};

// A reason can have several entries, which say more exactly what was waited for. Its first is the
// general one.
std::span<const StallInfo> KnownStalls();

// Views in a Waiting live as long as the Results that it came from.
struct Waiting {
  std::string_view reason;
  std::string_view words;  // NVIDIA's name, if the reason is newer than this program.
  double share = 0;
};

struct LineWaiting {
  std::vector<Waiting> spent;   // The parts of Cost::time_ns, by falling share.
  std::vector<Waiting> caused;  // Those of Cost::caused_ns.
};

// By falling share.
std::vector<Waiting> WaitingOf(const Cost& cost);

// One for each of Kernel::lines.
std::vector<LineWaiting> WaitingByLine(const Kernel& kernel);

// Of all of Kernel::cost, in the words of `lines`, which came from WaitingByLine.
std::vector<Waiting> WaitingOfKernel(const Kernel& kernel, std::span<const LineWaiting> lines);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_STALLS_H_
