#include <filesystem>
#include <map>
#include <sstream>

#include "symbolize/elf_file.h"
#include "tests/symbolize/cubins.h"

namespace warpline::symbolize {
namespace {

// By pc: "path:line", or nothing for the end of the sequence.
using Sequence = std::map<uint64_t, std::string>;

// libdwarf reads the file as it is, so every sequence starts at 0. They are in the file's order.
std::vector<Sequence> LibdwarfSequences(const std::string& path) {
  std::istringstream rows(OutputOf(WARPLINE_BINARY_DIR "/tests/bin/libdwarf_rows", path));
  std::vector<Sequence> sequences(1);
  uint64_t pc = 0;
  int line = 0;
  for (std::string file; rows >> pc >> line >> std::ws && std::getline(rows, file);) {
    file = std::filesystem::path(file).lexically_normal();
    sequences.back()[pc] = line <= 0 ? "" : file + ":" + std::to_string(line);
    if (line < 0) sequences.emplace_back();
  }
  sequences.pop_back();
  return sequences;
}

// Each sequence starts with an address that a relocation ties to its function.
std::vector<std::string_view> FunctionsOfSequences(const ElfFile& elf) {
  const Section* section = elf.Find(".rela.debug_line");
  std::map<uint64_t, std::string_view> by_offset;
  for (const Relocation& entry :
       elf.Relocations(section ? *section : *elf.Find(".rel.debug_line"))) {
    const Symbol& symbol = elf.symbols[entry.symbol];
    if (symbol.is_function) by_offset[entry.offset] = symbol.name;
  }
  std::vector<std::string_view> names;
  names.reserve(by_offset.size());
  for (const auto& [offset, name] : by_offset) names.push_back(name);
  return names;
}

using LibdwarfOracleTest = EachCubin;
INSTANTIATE_TEST_SUITE_P(Builds, LibdwarfOracleTest, testing::Values("debug_75", "debug_90"),
                         EachCubin::Name);

TEST_P(LibdwarfOracleTest, RowsAreThoseOfLibdwarf) {
  const std::vector<Sequence> sequences = LibdwarfSequences(CubinPath(GetParam()));
  const std::vector<std::string_view> names = FunctionsOfSequences(*ElfFile::Parse(image_));
  ASSERT_EQ(sequences.size(), names.size());
  ASSERT_GT(sequences.size(), 10);
  for (size_t i = 0; i < names.size(); ++i) {
    const Function& function = Named(names[i]);
    for (uint32_t pc = 0; pc < function.code.size(); pc += kInstructionBytes) {
      const auto after = sequences[i].upper_bound(pc);
      ASSERT_EQ(InnermostLine(*cubin_, function, pc),
                after == sequences[i].begin() ? "" : std::prev(after)->second)
          << function.name << "+" << pc;
    }
  }
}

}  // namespace
}  // namespace warpline::symbolize
