// The data inside the page: blocks of JSON that web/data.js reads. Both come from one release, so
// unlike docs/json.md this is no promise to anyone.

#ifndef WARPLINE_REPORT_PAGE_PAGE_DATA_H_
#define WARPLINE_REPORT_PAGE_PAGE_DATA_H_

#include <functional>
#include <iosfwd>
#include <span>
#include <string>

#include "report/json_writer.h"
#include "report/report.h"
#include "warpline/comparison.h"
#include "warpline/results.h"
#include "warpline/timeline.h"

namespace warpline::report {

// `write` writes one value.
void WriteBlock(std::ostream& out, const std::string& id,
                const std::function<void(JsonWriter&)>& write);

void WriteWarningsField(JsonWriter& json, std::span<const Warning> warnings);

// `id` is "p0", or "p1" for the old profile of a comparison. `top` limits the kernels, unless it is
// 0.
void WriteProfileBlocks(std::ostream& out, const std::string& id, const Results& results,
                        size_t top, const Disassembly* sass);
void WriteTimelineBlock(std::ostream& out, const Timeline& timeline, const Results& results);
void WriteComparisonBlocks(std::ostream& out, const Comparison& comparison);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_PAGE_PAGE_DATA_H_
