// Reads the rows of a DWARF line program without libdw. The profiled program needs that, since it
// must not be made to load libdw, and so does NVIDIA's table of PTX lines. It gives no inline
// chains.
//
//   for (const LineRow& row : ReadLineProgram(elf, ".debug_line").rows) ...

#ifndef WARPLINE_SYMBOLIZE_LINE_PROGRAM_H_
#define WARPLINE_SYMBOLIZE_LINE_PROGRAM_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbolize/elf_file.h"
#include "symbolize/file.h"

namespace warpline::symbolize {

// Every function of a cubin starts at address 0. Relocation moves each to addresses of its own.
// Code that the linker removed stays in section 0.
constexpr uint64_t CodeAddress(uint32_t section, uint32_t pc) {
  return uint64_t{section} << 32 | pc;
}
constexpr uint32_t SectionOf(uint64_t address) { return address >> 32; }

// The contents of a debug section of `elf`, with its addresses as CodeAddress gives them.
std::string Relocated(const ElfFile& elf, const Section& target);

// A path as the assembler wrote it, made into the one that File::path holds.
std::string NormalPath(std::string written);

struct LineRow {
  uint64_t address = 0;
  std::optional<uint32_t> file;  // Index into LineProgram::files. Lines of PTX have none.
  uint32_t line = 0;             // 0 for code without a line, and for the end of a function.
  bool is_inlined = false;
};

struct LineProgram {
  std::vector<File> files;    // Each path once.
  std::vector<LineRow> rows;  // By address. Those of one address keep their order.
};

// Whatever is damaged, or past 4,096 files, is left out.
LineProgram ReadLineProgram(const ElfFile& elf, std::string_view section);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_LINE_PROGRAM_H_
