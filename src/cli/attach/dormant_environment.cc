#include "cli/attach/dormant_environment.h"

#include <cstdlib>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "cli/process/injection_library.h"
#include "cli/process/process_tree.h"
#include "sampling/attach_protocol.h"

namespace warpline::cli {

absl::StatusOr<sampling::Variables> DormantEnvironment(const std::string& job) {
  const absl::StatusOr<std::filesystem::path> library = FindInjectionLibrary();
  if (!library.ok()) return library.status();
  sampling::Variables variables{{sampling::kInjectionVariable, *library},
                                {sampling::kDormantVariable, job}};
  // NVTX takes one tool, and asks for it only once. Ranges are not worth displacing another.
  const char* const nvtx_tool = std::getenv(sampling::kNvtxVariable);
  if (nvtx_tool == nullptr || *library == nvtx_tool) variables[sampling::kNvtxVariable] = *library;
  return variables;
}

std::string JobStartedBy(pid_t pid) {
  return absl::StrCat(pid, "-", StatusOfProcess(pid).value_or(ProcessStatus{}).start_ticks);
}

bool BeganDormant(pid_t pid) {
  std::ifstream environment(absl::StrCat("/proc/", pid, "/environ"));
  for (std::string variable; std::getline(environment, variable, '\0');) {
    if (variable.starts_with(absl::StrCat(sampling::kDormantVariable, "="))) return true;
  }
  return false;
}

}  // namespace warpline::cli
