#include "report/paths.h"

#include <filesystem>

namespace warpline::report {

std::optional<std::string> PathWithin(const std::string& path, const std::string& root) {
  std::filesystem::path within = std::filesystem::path(path).lexically_normal();
  if (within.is_absolute()) {
    within = within.lexically_relative(std::filesystem::path(root).lexically_normal());
  }
  if (within.empty() || *within.begin() == "..") return std::nullopt;
  return within.string();
}

std::string ShownPath(const std::string& path, const std::string& root) {
  return PathWithin(path, root).value_or(path);
}

}  // namespace warpline::report
