#include "symbolize/source_outline.h"

#include <algorithm>
#include <utility>

#include "symbolize/elf_file.h"
#include "symbolize/line_program.h"

namespace warpline::symbolize {

std::vector<SourceOutline> OutlineSources(std::string_view cubin) {
  const absl::StatusOr<ElfFile> elf = ElfFile::Parse(cubin);
  if (!elf.ok()) return {};
  LineProgram program = ReadLineProgram(*elf, ".debug_line");
  std::vector<SourceOutline> outlines;
  outlines.reserve(program.files.size());
  for (File& file : program.files) outlines.push_back({.file = std::move(file)});
  std::erase_if(program.rows, [](const LineRow& row) { return !row.file || row.line == 0; });
  for (const LineRow& row : program.rows) outlines[*row.file].lines.insert(row.line);

  std::erase_if(program.rows, [](const LineRow& row) { return row.is_inlined; });
  std::set<uint32_t> sections;
  for (const Symbol& symbol : elf->symbols) {
    if (!symbol.is_function || !symbol.is_kernel || !sections.insert(symbol.section).second) {
      continue;
    }
    const auto first = std::ranges::lower_bound(program.rows, CodeAddress(symbol.section, 0), {},
                                                &LineRow::address);
    const auto is_in_kernel = [&](auto row) {
      return row != program.rows.end() && SectionOf(row->address) == symbol.section;
    };
    if (!is_in_kernel(first)) continue;
    SourceOutline::Kernel kernel{std::string(symbol.name), first->line, first->line};
    for (auto row = first; is_in_kernel(row); ++row) {
      if (row->file == first->file) kernel.last_line = std::max(kernel.last_line, row->line);
    }
    outlines[*first->file].kernels.push_back(std::move(kernel));
  }
  return outlines;
}

}  // namespace warpline::symbolize
