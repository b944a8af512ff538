#include "api/callers/text_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "attribution/source/source_files.h"
#include "report/text.h"

namespace warpline::api {

std::string ReadStart(const std::string& path, size_t most) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  std::string bytes(std::min<size_t>(most, status.st_size), '\0');
  const auto size = static_cast<std::streamsize>(bytes.size());
  return std::ifstream(path, std::ios::binary).read(bytes.data(), size) ? bytes : "";
}

const TextFiles::File& TextFiles::Get(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  struct stat status {};
  if (!is_new || stat(path.c_str(), &status) != 0 ||
      static_cast<uint64_t>(status.st_size) > attribution::kMaxSourceFileBytes) {
    return file;
  }
  const std::string text = ReadStart(path, attribution::kMaxSourceFileBytes);
  if (text.find('\0') != std::string::npos) return file;
  for (const std::string_view line : report::SourceLines(text)) file.lines.emplace_back(line);
  file.modified = status.st_mtime;
  return file;
}

}  // namespace warpline::api
