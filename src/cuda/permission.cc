#include "cuda/permission.h"

#include <linux/capability.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <system_error>

#include "absl/strings/numbers.h"

namespace warpline::cuda {
namespace {

// The hexadecimal number on the line of `file` that begins with `label`.
std::optional<uint64_t> ReadField(const std::filesystem::path& file, const std::string& label) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    uint64_t value = 0;
    if (line.starts_with(label) && absl::SimpleHexAtoi(line.substr(label.size()), &value)) {
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace

bool CountersAreForbidden() {
  const char* const chosen = std::getenv(kProcfsVariable);
  const std::filesystem::path proc = chosen != nullptr ? chosen : "/proc";
  const std::filesystem::path driver = proc / "driver/nvidia";
  if (ReadField(driver / "params", "RmProfilingAdminOnly:").value_or(0) == 0) return false;
  // A driver that lists a capability for profiling can grant it through a device file as well.
  std::error_code error;
  for (std::filesystem::directory_iterator entry(driver / "capabilities", error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with("profiler")) return false;
  }
  constexpr uint64_t kPerfmon = 38;  // Older headers lack CAP_PERFMON.
  constexpr uint64_t kEither = uint64_t{1} << CAP_SYS_ADMIN | uint64_t{1} << kPerfmon;
  const std::optional<uint64_t> capabilities = ReadField(proc / "self/status", "CapEff:");
  return capabilities && (*capabilities & kEither) == 0;
}

}  // namespace warpline::cuda
