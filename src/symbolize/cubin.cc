#include "symbolize/cubin.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "symbolize/decode.h"
#include "symbolize/elf_file.h"
#include "symbolize/functions.h"
#include "symbolize/line_table.h"
#include "symbolize/ptx_chains.h"

namespace warpline::symbolize {
namespace {

absl::Status TooLarge(const char* what, uint64_t limit) {
  return absl::ResourceExhaustedError(
      absl::StrCat(what, " is larger than the limit of ", limit >> 20, " MiB"));
}

class ElfCubin final : public Cubin {
 public:
  ElfCubin(std::string_view image, std::string_view inlining)
      : image_(image), inlining_(inlining) {}

  absl::Status Read() {
    auto elf = ElfFile::Parse(image_);
    if (!elf.ok()) return elf.status();
    elf_ = *std::move(elf);
    if (const Section* lines = elf_.Find(".debug_line")) {
      if (lines->data.size() > kMaxLineTableBytes) {
        return TooLarge("the cubin's line table", kMaxLineTableBytes);
      }
    }
    auto table = ReadFunctions(elf_);
    if (!table.ok()) return table.status();
    table_ = *std::move(table);
    by_name_.reserve(table_.functions.size());
    for (const Function& function : table_.functions) by_name_.emplace(function.name, &function);
    return absl::OkStatus();
  }

  uint32_t sm_version() const override { return elf_.sm_version(); }
  bool has_lines() const override { return !lines().empty(); }
  std::span<const File> files() const override { return lines().files(); }
  std::span<const Function> functions() const override { return table_.functions; }

  const Function* FindFunction(std::string_view name) const override {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

  std::vector<Frame> Frames(const Function& function, uint32_t pc) const override {
    if (pc >= function.code.size()) return {};
    // A subroutine without rows must not inherit the last line of the code before it.
    const Subroutine* subroutine = FindSubroutine(function, pc);
    if (subroutine && subroutine->is_helper) return {};
    const uint32_t section = Detail(function).section;
    std::vector<Frame> frames = lines().Frames(
        CodeAddress(section, subroutine ? subroutine->begin : 0), CodeAddress(section, pc));
    if (frames.size() == 1 && !inlining_.empty()) {
      if (!chains_) chains_.emplace(elf_, inlining_, files());
      frames = chains_->Extend(CodeAddress(section, pc), frames.front());
    }
    if (!frames.empty()) frames.back().function = subroutine ? subroutine->name : function.name;
    return frames;
  }

  std::unique_ptr<Code> Decode(const Function& function) const override {
    return DecodeFunction(sm_version(), function, Detail(function));
  }

 private:
  const FunctionDetail& Detail(const Function& function) const {
    return table_.details[&function - table_.functions.data()];
  }

  const LineTable& lines() const {
    if (!lines_) lines_.emplace(elf_);
    return *lines_;
  }

  const std::string image_;
  const std::string inlining_;
  ElfFile elf_;
  FunctionTable table_;
  absl::flat_hash_map<std::string_view, const Function*> by_name_;
  // These are read at their first use.
  mutable std::optional<LineTable> lines_;
  mutable std::optional<PtxChains> chains_;
};

}  // namespace

const Subroutine* FindSubroutine(const Function& function, uint32_t pc) {
  const auto after =
      std::partition_point(function.subroutines.begin(), function.subroutines.end(),
                           [&](const Subroutine& subroutine) { return subroutine.begin <= pc; });
  return after != function.subroutines.begin() && pc < after[-1].end ? &after[-1] : nullptr;
}

absl::StatusOr<std::unique_ptr<Cubin>> Cubin::Open(std::string_view image,
                                                   std::string_view inlining) {
  if (image.size() > kMaxCubinBytes) return TooLarge("the cubin", kMaxCubinBytes);
  auto cubin = std::make_unique<ElfCubin>(image, inlining);
  if (absl::Status status = cubin->Read(); !status.ok()) return status;
  return cubin;
}

}  // namespace warpline::symbolize
