// A pprof profile that is put together from several results, as `warpline serve` needs.

#ifndef WARPLINE_REPORT_EXPORT_PPROF_H_
#define WARPLINE_REPORT_EXPORT_PPROF_H_

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "warpline/results.h"

namespace warpline::report {

struct PprofPart {
  const Results* results = nullptr;
  size_t top = 0;                             // The most kernels to include. 0 is all.
  std::map<std::string, std::string> labels;  // Each of its samples gets these too.
  double scale = 1;                           // Its values are multiplied by this.
};

struct PprofProfile {
  std::vector<PprofPart> parts;
  std::vector<std::string> comments;
  uint64_t start_ns = 0;  // Since 1970. Zero is unknown, for both.
  uint64_t duration_ns = 0;
};

void WritePprof(std::ostream& out, const PprofProfile& profile);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_EXPORT_PPROF_H_
