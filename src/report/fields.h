// The names that JSON, CSV and pprof give to the same things. They never change.

#ifndef WARPLINE_REPORT_FIELDS_H_
#define WARPLINE_REPORT_FIELDS_H_

#include <array>
#include <cstdint>
#include <optional>

#include "warpline/results.h"

namespace warpline::report {

inline constexpr std::array kCountNames = {"instructions",          "threads",
                                           "threads_predicated_on", "global_requests",
                                           "global_sectors",        "global_sectors_ideal",
                                           "shared_wavefronts",     "shared_wavefronts_ideal",
                                           "local_sectors",         "divergent_branches"};

// In the order of kCountNames.
using CountValues = std::array<std::optional<uint64_t>, kCountNames.size()>;
CountValues ValuesOf(const std::optional<Counts>& counts);

const char* NameOf(TimeSource source);
std::optional<const char*> NameOf(std::optional<CountsSource> source);
const char* NameOf(Operation operation);
const char* NameOf(SourceFile::Text state);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_FIELDS_H_
