#include "cli/doctor/doctor_lines.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <string>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "cli/process/child.h"
#include "cli/progress.h"
#include "recording/file_limits.h"
#include "report/numbers.h"
#include "symbolize/cubin.h"
#include "symbolize/cubin_outline.h"
#include "symbolize/elf_file.h"
#include "symbolize/names.h"

namespace warpline::cli {
namespace {

cuda::Check LineCheck(cuda::Check::Outcome outcome, std::string message) {
  return {"line tables", outcome, std::move(message)};
}

cuda::Check LineFailure(std::string message) {
  return LineCheck(cuda::Check::Outcome::kFailed, std::move(message));
}

// The kernels of some cubins, by mangled name. One that is built for several GPUs counts once.
class KernelCensus {
 public:
  absl::Status Add(const std::filesystem::path& path) {
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(path, error);
    if (size > recording::kMaxValueBytes) return absl::OutOfRangeError("the cubin is too large");
    std::string image(size, '\0');
    std::ifstream(path, std::ios::binary).read(image.data(), static_cast<std::streamsize>(size));
    const auto cubin = symbolize::Cubin::Open(image);
    if (!cubin.ok()) return cubin.status();
    for (const symbolize::Function& function : (*cubin)->functions()) {
      if (!function.is_kernel) continue;
      all_.insert(function.name);
      if (!HasLine(**cubin, function)) without_lines_.insert(function.name);
    }
    return absl::OkStatus();
  }

  cuda::Check Verdict(const std::string& name) const {
    if (all_.empty()) {
      return LineCheck(
          cuda::Check::Outcome::kSkipped,
          absl::StrCat(name,
                       " holds no compiled kernel. If its kernels are in a shared library, check "
                       "that library instead. If they are compiled at run time, `warpline run` "
                       "says which of them lack line tables."));
    }
    const std::string kernels = report::Counted(all_.size(), "kernel");
    if (without_lines_.empty()) {
      return LineCheck(cuda::Check::Outcome::kPassed,
                       absl::StrCat(name, " has lines for its ", kernels, "."));
    }
    // Some may be a library's, which the user cannot rebuild.
    return LineCheck(
        without_lines_.size() == all_.size() ? cuda::Check::Outcome::kFailed
                                             : cuda::Check::Outcome::kPassed,
        absl::StrCat(name, " has no lines for ", without_lines_.size(), " of its ", kernels,
                     ", such as ", symbolize::ShortName(*without_lines_.begin()),
                     ". Add -lineinfo to nvcc's flags; it does not slow the code."));
  }

 private:
  // Linking can put functions with and without lines into one cubin.
  static bool HasLine(const symbolize::Cubin& cubin, const symbolize::Function& function) {
    if (!cubin.has_lines()) return false;
    for (uint32_t pc = 0; pc < function.code.size(); pc += symbolize::kInstructionBytes) {
      if (!cubin.Frames(function, pc).empty()) return true;
    }
    return false;
  }

  std::set<std::string> all_;
  std::set<std::string> without_lines_;
};

bool IsCubinFile(std::ifstream& file) {
  std::string start(sizeof(Elf64_Ehdr), '\0');
  file.read(start.data(), static_cast<std::streamsize>(start.size()));
  return start.starts_with(ELFMAG) && symbolize::CubinSize(start).has_value();
}

// The format in which programs hold their cubins is undocumented and compressed in changing ways,
// so the toolkit's own tool takes them out.
cuda::Check CheckEmbeddedCubins(const std::filesystem::path& path) {
  Supervisor supervisor;  // Outlives the folder, so that Ctrl-C leaves nothing behind.
  std::string folder = std::filesystem::temp_directory_path() / "warpline-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return LineFailure(absl::StrCat("cannot make a folder in TMPDIR: ", std::strerror(errno)));
  }
  std::error_code error;
  const absl::Cleanup remove_folder = [&] { std::filesystem::remove_all(folder, error); };

  const Progress progress;
  progress.Show("extracting cubins");
  const absl::StatusOr<Ending> ending =
      supervisor.Run({.argv = {"cuobjdump", "-xelf", "all", std::filesystem::absolute(path)},
                      .folder = folder,
                      .silent = true});
  if (!ending.ok()) {
    return LineCheck(cuda::Check::Outcome::kSkipped,
                     "Checking a program needs the CUDA toolkit's cuobjdump. Put that on PATH, or "
                     "check a cubin instead.");
  }
  if (ending->signal != 0) return LineFailure("cuobjdump " + ending->Describe() + ".");
  KernelCensus census;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (supervisor.Interrupted()) return LineFailure("The check was interrupted.");
    // An old architecture's cubin may be beyond the reader, and is beyond the sampler too.
    census.Add(entry.path()).IgnoreError();
  }
  return census.Verdict(path);
}

}  // namespace

cuda::Check CheckLineTables(const std::filesystem::path& path) {
  const auto unreadable = [&](const std::string& why) {
    return LineFailure(absl::StrCat("cannot read ", path.string(), ": ", why));
  };
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    return unreadable(error ? error.message() : "it is not a regular file");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) return unreadable(std::strerror(errno));
  if (!IsCubinFile(file) && path.extension() != ".cubin") return CheckEmbeddedCubins(path);

  KernelCensus census;
  const absl::Status status = census.Add(path);
  return status.ok() ? census.Verdict(path) : unreadable(std::string(status.message()));
}

}  // namespace warpline::cli
