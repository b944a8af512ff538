#include "cli/recordings/disassemble.h"

#include <re2/re2.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <set>

#include "absl/strings/str_cat.h"

namespace warpline::cli {
namespace {

struct CloseScratchFile {
  void operator()(FILE* file) const { std::fclose(file); }
};

// It has no name in any folder, so nothing is left behind however the command ends.
using ScratchFile = std::unique_ptr<FILE, CloseScratchFile>;

absl::Status RunNvdisasm(FILE* cubin, FILE* listing, FILE* errors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(cubin), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(listing), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(errors), STDERR_FILENO);
  std::string words[] = {"nvdisasm", "--print-code", "--no-dataflow", "/dev/stdin"};
  char* argv[] = {words[0].data(), words[1].data(), words[2].data(), words[3].data(), nullptr};
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, nullptr, argv, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    return absl::NotFoundError("nvdisasm is not on PATH. It comes with the CUDA toolkit.");
  }
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run nvdisasm");

  // A damaged cubin must not keep it busy for ever.
  const rlimit cpu_seconds = {.rlim_cur = 120, .rlim_max = 120};
  prlimit(pid, RLIMIT_CPU, &cpu_seconds, nullptr);
  int status = 0;
  if (waitpid(pid, &status, 0) == pid && status == 0) return absl::OkStatus();
  char said[200] = "";
  std::rewind(errors);
  return absl::InternalError(
      std::fgets(said, sizeof said, errors) == nullptr ? "nvdisasm failed on a cubin" : said);
}

void ReadNvdisasmListing(std::istream& listing, uint64_t cubin, const std::set<std::string>& wanted,
                         report::Disassembly& sass) {
  static const RE2 section(R"(\s*\.section\s+\.text\.([^,]+),)");
  static const RE2 instruction(R"(\s*/\*([0-9a-f]+)\*/\s+([^;]*?)\s*;)");
  std::map<uint32_t, std::string>* code = nullptr;
  for (std::string line; std::getline(listing, line);) {
    re2::StringPiece rest(line);
    std::string text;
    uint32_t pc = 0;
    if (RE2::Consume(&rest, section, &text)) {
      code = wanted.contains(text) ? &sass[{cubin, text}] : nullptr;
    } else if (code != nullptr && RE2::Consume(&rest, instruction, RE2::Hex(&pc), &text)) {
      code->emplace(pc, std::move(text));
    }
  }
}

absl::Status DisassembleCubin(uint64_t id, const std::string& image,
                              const std::set<std::string>& wanted, report::Disassembly& sass) {
  const ScratchFile cubin(std::tmpfile());
  const ScratchFile listing(std::tmpfile());
  const ScratchFile errors(std::tmpfile());
  if (!cubin || !listing || !errors ||
      std::fwrite(image.data(), 1, image.size(), cubin.get()) != image.size() ||
      std::fflush(cubin.get()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write a temporary file");
  }
  absl::Status status = RunNvdisasm(cubin.get(), listing.get(), errors.get());
  std::ifstream text(absl::StrCat("/dev/fd/", fileno(listing.get())));
  ReadNvdisasmListing(text, id, wanted, sass);
  return status;
}

}  // namespace

absl::Status Disassemble(const recording::Recording& recording, std::span<const Kernel> kernels,
                         report::Disassembly& sass) {
  std::map<uint64_t, std::set<std::string>> wanted;
  for (const Kernel& kernel : kernels) {
    if (kernel.instructions.empty()) continue;
    for (const Function& function : kernel.functions) {
      wanted[function.cubin].insert(function.mangled_name);
    }
  }
  absl::Status status;
  for (const auto& [id, functions] : wanted) {
    const auto cubin = recording.cubins.find(id);
    status.Update(cubin == recording.cubins.end()
                      ? absl::NotFoundError("the recording lacks the code of some kernels")
                      : DisassembleCubin(id, cubin->second, functions, sass));
  }
  return status;
}

}  // namespace warpline::cli
