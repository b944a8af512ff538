// Puts the model's reasons for missing figures into words. Each says what the user can do about it.

#ifndef WARPLINE_ATTRIBUTION_PROJECTION_EXPLANATIONS_H_
#define WARPLINE_ATTRIBUTION_PROJECTION_EXPLANATIONS_H_

#include <optional>
#include <span>
#include <string>

#include "attribution/model/analysis.h"
#include "warpline/results.h"

namespace warpline::attribution {

// Warnings give these remedies too.
inline constexpr char kLineInfoRemedy[] =
    "Compile with -lineinfo, which does not slow the code. Libraries such as cuBLAS come without "
    "line tables.";
inline constexpr char kUnnamedCalleesRemedy[] =
    "Functions that are compiled with -rdc or -G get samples only if profiling began before their "
    "code was loaded. Use `warpline run` without --kernel, --skip and --start, or compile with "
    "-lineinfo alone. If profiling must start later, --rerun gives counts for their lines, but no "
    "times.";

std::string Explain(UncountedReason reason);
std::string Explain(model::WhyNoLines why, std::optional<uint32_t> better_period);

// Empty if the line's counts depend on nothing unknown.
std::optional<Dependence> ExplainDependence(const model::Line& line,
                                            std::span<const SourceFile> files);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_PROJECTION_EXPLANATIONS_H_
