// A Timeline as text, as JSON, or as a trace for Perfetto. `results` are those of its recording.

#ifndef WARPLINE_REPORT_TIMELINE_H_
#define WARPLINE_REPORT_TIMELINE_H_

#include <iosfwd>
#include <string>

#include "warpline/options.h"
#include "warpline/results.h"
#include "warpline/timeline.h"

namespace warpline::report {

// ReportOptions::top limits the groups of gaps of each GPU.
void WriteTimelineText(std::ostream& out, const Results& results, const Timeline& timeline,
                       const ReportOptions& options);

// See docs/timeline.md. ReportOptions::top limits gaps and groups.
void WriteTimelineJson(std::ostream& out, const Results& results, const Timeline& timeline,
                       const ReportOptions& options);

// In the Trace Event format, which ui.perfetto.dev opens.
void WriteTimelinePerfetto(std::ostream& out, const Results& results, const Timeline& timeline,
                           const ReportOptions& options);

// The names in JSON, which never change.
const char* NameOf(GapCause cause);
const char* NameOf(ClockError::Kind kind);

// Why there was a gap, such as "the host was in cudaMalloc". Not yet Printable.
std::string GapReason(const ProcessTimeline& process, const Gap& gap);

// "solver (pid 41)" or "solver (rank 3)". Not yet Printable.
std::string TimelineProcessName(const Process& process);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TIMELINE_H_
