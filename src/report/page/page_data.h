// The data inside the page: blocks of JSON that web/data.js reads. Both come from one release, so
// unlike docs/json.md this is no promise to anyone.

#ifndef WARPLINE_REPORT_PAGE_PAGE_DATA_H_
#define WARPLINE_REPORT_PAGE_PAGE_DATA_H_

#include <functional>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/json_writer.h"
#include "report/page/html.h"
#include "report/report.h"
#include "warpline/comparison.h"
#include "warpline/results.h"
#include "warpline/timeline.h"

namespace warpline::report {

// `write` writes one value.
void WriteBlock(std::ostream& out, const std::string& id,
                const std::function<void(JsonWriter&)>& write);

// Rounds to more digits than the page shows, but few enough to keep it small. Only zero becomes
// zero.
std::optional<double> Rounded(std::optional<double> value);

void WriteWaitingField(JsonWriter& json, const char* name, const std::vector<StallShare>& waits);
void WriteWarningsField(JsonWriter& json, std::span<const Warning> warnings);

// For each line and kind of memory access, what one warp's request costs and what it would at best.
void WriteAccessesField(JsonWriter& json, const Kernel& kernel);
// The lines that write to global memory, for which an exiting warp waits. The costliest is first.
void WriteStoresField(JsonWriter& json, const Kernel& kernel);

// `id` is "p0", or "p1" for the old profile of a comparison. `top` limits the kernels, unless it is
// 0.
void WriteProfileBlocks(std::ostream& out, const std::string& id, const Results& results,
                        size_t top, const Disassembly* sass);
// `kernels` are the first of the results' kernels, which are those that the page has.
void WriteCallerBlocks(std::ostream& out, const std::string& id, const Results& results,
                       std::span<const Kernel> kernels);
void WriteTimelineBlock(std::ostream& out, const Timeline& timeline, const Results& results);
void WriteComparisonBlocks(std::ostream& out, const Comparison& comparison,
                           const ComparedFiles& files);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_PAGE_PAGE_DATA_H_
