// Recorded paths as a repository knows them.

#ifndef WARPLINE_REPORT_PATHS_H_
#define WARPLINE_REPORT_PATHS_H_

#include <optional>
#include <string>

namespace warpline::report {

// `path` relative to the absolute folder `root`, or nothing if it lies outside. A path that is
// relative already is taken to start at the root. Neither has to exist on this machine.
std::optional<std::string> PathWithin(const std::string& path, const std::string& root);

// The same, or else `path` as it is.
std::string ShownPath(const std::string& path, const std::string& root);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_PATHS_H_
