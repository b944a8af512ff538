// The names that JSON, CSV and pprof give to the same things. They never change.

#ifndef WARPLINE_REPORT_FIELDS_H_
#define WARPLINE_REPORT_FIELDS_H_

#include <optional>
#include <string_view>
#include <vector>

#include "warpline/results.h"

namespace warpline::report {

// The metrics that CSV and pprof have a column for, in order.
std::vector<std::string_view> MetricColumns();

const char* NameOf(TimeSource source);
std::optional<const char*> NameOf(std::optional<CountsSource> source);
std::optional<const char*> NameOf(std::optional<TrafficSource> source);
const char* NameOf(Operation operation);
const char* NameOf(SourceFile::Text state);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_FIELDS_H_
