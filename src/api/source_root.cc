#include "api/source_root.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>

#include "report/paths.h"

namespace warpline::api {
namespace {

std::filesystem::path Repository(const std::string& chosen) {
  std::error_code error;
  if (!chosen.empty()) return std::filesystem::absolute(chosen, error);
  std::filesystem::path current = std::filesystem::current_path(error);
  for (std::filesystem::path up = current; up.has_relative_path(); up = up.parent_path()) {
    if (std::filesystem::exists(up / ".git", error)) return up;
  }
  return current;
}

std::set<std::string> AbsoluteUserPaths(const Results& results) {
  std::set<std::string> paths;
  for (const SourceFile& file : results.files) {
    if (file.is_user_code) paths.insert(file.path);
  }
  for (const auto& frame : results.host_frames) {
    if (frame.is_user_code && frame.line != 0) paths.insert(frame.file);
  }
  std::erase_if(paths, [](const std::string& path) { return !path.starts_with('/'); });
  return paths;
}

}  // namespace

ReportOptions WithSourceRoot(ReportOptions options, const Results& results) {
  const std::filesystem::path repository = Repository(options.source_root);
  const std::set<std::string> paths = AbsoluteUserPaths(results);
  options.source_root = repository;
  if (std::ranges::any_of(paths, [&](const std::string& path) {
        return report::PathWithin(path, options.source_root).has_value();
      })) {
    return options;
  }
  // The longest match is the least likely to be another file of the same name.
  size_t longest = 0;
  for (const std::string& path : paths) {
    const std::string normal = std::filesystem::path(path).lexically_normal();
    for (size_t slash = 0; slash != std::string::npos; slash = normal.find('/', slash + 1)) {
      const std::string rest = normal.substr(slash + 1);
      std::error_code absent;
      if (rest.size() > longest && std::filesystem::is_regular_file(repository / rest, absent)) {
        longest = rest.size();
        options.source_root = normal.substr(0, slash + 1);
      }
    }
  }
  return options;
}

}  // namespace warpline::api
