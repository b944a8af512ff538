#include "fuzz/targets.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "advice/advise.h"
#include "attribution/attribute.h"
#include "attribution/projection/project.h"
#include "emulate/emulate.h"
#include "recording/file.h"
#include "recording/merge.h"
#include "symbolize/cubin_outline.h"
#include "symbolize/decode.h"
#include "symbolize/elf_file.h"
#include "symbolize/kernel_image.h"
#include "symbolize/names.h"
#include "symbolize/nv_info.h"
#include "symbolize/source_outline.h"
#include "symbolize/trim.h"
#include "tests/recording/random_recording.h"
#include "tests/recording/scratch_folder.h"
#include "tests/symbolize/exercise.h"

namespace warpline::fuzz {
namespace {

using Seeds = std::vector<std::string>;
using symbolize::Cubin;
using symbolize::ElfFile;

void Require(bool condition) {
  if (!condition) std::abort();
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream bytes;
  Require(static_cast<bool>(bytes << std::ifstream(path).rdbuf()));
  return bytes.str();
}

std::string TestCubin(const std::string& name) {
  return ReadFile(WARPLINE_BINARY_DIR "/tests/cubins/" + name + ".cubin");
}

// A whole cubin.

void FuzzCubin(std::string_view input) {
  symbolize::OutlineSources(input);
  const auto cubin = Cubin::Open(input);
  if (!cubin.ok()) return;
  Require(IsSound(**cubin));
  if ((*cubin)->has_lines()) return;
  const std::string padded = std::string(input) + std::string(64 << 10, '\0');
  const auto trimmed = Cubin::Open(symbolize::Trim(padded, {"deep", "direct"}));
  Require(!trimmed.ok() || IsSound(**trimmed));
}

Seeds CubinSeeds() {
  return {TestCubin("triton"), TestCubin("dopt"), TestCubin("linked_80"), TestCubin("small_bare")};
}

// One section of DWARF or its relocations, chosen by the first byte, inside a sound cubin.

struct Slot {
  const ElfFile* elf;
  size_t section;
};

const std::vector<Slot>& DwarfSlots() {
  static std::deque<std::string> images;
  static std::deque<ElfFile> files;
  static const std::vector<Slot> slots = [] {
    std::vector<Slot> found;
    for (const char* name : {"dopt", "small_debug", "linked_80", "linked_90"}) {
      const std::string& image = images.emplace_back(TestCubin(name));
      const ElfFile* elf = &files.emplace_back(*ElfFile::Parse(image));
      for (size_t i = 0; i < elf->sections.size(); ++i) {
        for (const char* end : {".debug_line", ".debug_info", ".debug_abbrev", ".debug_str"}) {
          if (elf->sections[i].name.ends_with(end)) found.push_back({elf, i});
        }
      }
    }
    return found;
  }();
  return slots;
}

void FuzzLines(std::string_view input) {
  if (input.empty()) return;
  const Slot& slot = DwarfSlots()[static_cast<uint8_t>(input[0]) % DwarfSlots().size()];
  std::vector<symbolize::Section> sections = slot.elf->sections;
  sections[slot.section].data = input.substr(1);
  const auto cubin = Cubin::Open(WriteElf(slot.elf->header, sections));
  Require(cubin.ok() && HasSoundLines(**cubin));
}

Seeds LineSeeds() {
  Seeds seeds;
  for (const Slot& slot : DwarfSlots()) {
    seeds.push_back(static_cast<char>(seeds.size()) +
                    std::string(slot.elf->sections[slot.section].data));
  }
  return seeds;
}

// The sections of a cubin whose names start with `prefix`.
Seeds SectionsOf(const std::string& cubin, std::string_view prefix) {
  const std::string image = TestCubin(cubin);
  const auto elf = ElfFile::Parse(image);
  Seeds seeds;
  for (const symbolize::Section& section : elf->sections) {
    if (section.name.starts_with(prefix)) seeds.emplace_back(section.data);
  }
  return seeds;
}

void FuzzNvInfo(std::string_view input) {
  Require(symbolize::ReadSymbolInfo(input).size() <= input.size());
  Require(symbolize::ReadSpillPcs(input).size() <= input.size());
  Require(symbolize::ReadIndirectJumps(input).size() <= input.size());
}

// A function's code, of which the second half is a subroutine.
void FuzzDecode(std::string_view input) {
  const uint32_t size = input.size() / symbolize::kInstructionBytes * symbolize::kInstructionBytes;
  const symbolize::Function function{.code = input.substr(0, size),
                                     .subroutines = {{.begin = size / 32 * 16, .end = size}}};
  for (const uint32_t sm_version : {80, 90}) {
    const auto code = DecodeFunction(sm_version, function, {});
    Require(code ? IsSoundCode(*code, function, 0) : size == 0);
  }
}

// A whole cubin, whose first kernels are emulated and then analysed as by `warpline emulate`.
void FuzzEmulate(std::string_view input) {
  constexpr recording::CubinId kCubin = 1;
  constexpr recording::Shape kShape{{3, 2, 1}, {40, 1, 1}, 64};
  std::vector<std::string_view> names = symbolize::KernelNames(input);
  names.resize(std::min<size_t>(names.size(), 4));
  recording::Recording facts{.cubins = {{kCubin, std::string(input)}}};
  for (const std::string_view name : names) {
    const auto image = symbolize::ReadKernelImage(input, name);
    if (!image.ok() || !emulate::FindDataNeeds(*image).ok()) continue;
    const emulate::Launch launch{.arguments = std::string(256, '\x04')};
    const auto counts = emulate::Emulate(*image, kCubin, kShape, {&launch, 1}, {.effort = 0.01});
    if (counts.ok()) recording::MergeCounts(facts, {kCubin, std::string(name)}, *counts);
  }
  model::Analysis analysis = attribution::AttributeCounts(facts, {});
  advice::Advise(analysis);
  Require(attribution::Project(std::move(analysis)).kernels.size() == facts.counts.size());
}

// Names, one a line.
void FuzzNames(std::string_view input) {
  std::vector<std::string> names;
  std::istringstream lines{std::string(input)};
  for (std::string name; std::getline(lines, name);) {
    Require(symbolize::ShortName(name).size() <= symbolize::kShortNameWidth);
    Require(symbolize::Demangle(name).empty() == name.empty());
    names.push_back(name);
  }
  const std::vector<std::string> distinct = symbolize::DistinctShortNames(names);
  Require(std::set(distinct.begin(), distinct.end()).size() == names.size());
}

Seeds NameSeeds() {
  Seeds seeds = {"_Z4stepPf\n_Z4stepPd\n_ZZ4mainENKUliE_clEi\n__nv_static_3__ab__Z4stepv"};
  const std::string image = TestCubin("cub");
  const auto elf = ElfFile::Parse(image);
  std::istringstream strings{std::string(elf->Find(".debug_str")->data)};
  for (std::string name; std::getline(strings, name, '\0');) seeds.push_back(name);
  return seeds;
}

// A recording, loaded and analysed. It is alone in its folder, since it can name files beside it.
void FuzzRecording(std::string_view input) {
  const recording::ScratchFolder folder;
  std::ofstream(folder / "input.wlp") << input;
  const auto loaded = recording::Load(folder / "input.wlp");
  if (!loaded.ok()) return;
  absl::StatusOr<model::Analysis> analysis = attribution::Attribute(*loaded, {});
  Require(analysis.ok());
  advice::Advise(*analysis);
  attribution::Project(*std::move(analysis));
}

Seeds RecordingSeeds() {
  const recording::ScratchFolder folder;
  Seeds seeds;
  for (uint64_t seed = 0; seed < 4; ++seed) {
    Require(recording::Save(recording::RandomRecording(seed), folder / "seed.wlp").ok());
    seeds.push_back(ReadFile(folder / "seed.wlp"));
  }
  for (const auto& path : recording::ListRecordings(WARPLINE_SOURCE_DIR "/examples/recorded")) {
    if (std::filesystem::file_size(path) < (512 << 10)) seeds.push_back(ReadFile(path));
  }
  return seeds;
}

}  // namespace

std::span<const Target> Targets() {
  static constexpr Target kTargets[] = {
      {"cubin", FuzzCubin, CubinSeeds},
      {"lines", FuzzLines, LineSeeds},
      {"nv_info", FuzzNvInfo, [] { return SectionsOf("linked_90", ".nv.info"); }},
      {"decode", FuzzDecode, [] { return SectionsOf("all_90", ".text."); }},
      {"emulate", FuzzEmulate, CubinSeeds},
      {"names", FuzzNames, NameSeeds},
      {"recording", FuzzRecording, RecordingSeeds},
  };
  return kTargets;
}

}  // namespace warpline::fuzz
