#include "symbolize/cubin_outline.h"

#include <algorithm>

#include "symbolize/elf_file.h"

namespace warpline::symbolize {

// A cubin ends with its tables of sections and segments.
std::optional<size_t> CubinSize(std::string_view bytes) {
  constexpr size_t kLargestCubin = size_t{1} << 30;
  const auto header = ReadAt<Elf64_Ehdr>(bytes, 0);
  if (!header || header->e_machine != EM_CUDA || header->e_shoff > kLargestCubin ||
      header->e_phoff > kLargestCubin) {
    return std::nullopt;
  }
  return std::max(header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
                  header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
}

std::vector<std::string_view> KernelNames(std::string_view cubin) {
  const absl::StatusOr<ElfFile> elf = ElfFile::Parse(cubin);
  std::vector<std::string_view> names;
  if (!elf.ok()) return names;
  for (const Symbol& symbol : elf->symbols) {
    if (symbol.is_function && symbol.is_kernel && symbol.section != 0) names.push_back(symbol.name);
  }
  return names;
}

std::vector<std::string_view> FunctionsWithLines(std::string_view cubin) {
  const absl::StatusOr<ElfFile> elf = ElfFile::Parse(cubin);
  const Section* const lines = elf.ok() ? elf->Find(".debug_line") : nullptr;
  std::vector<std::string_view> functions;
  if (lines == nullptr || lines->data.empty()) return functions;
  for (const Section& section : elf->sections) {
    if (section.is_code()) functions.push_back(section.name.substr(std::strlen(".text.")));
  }
  return functions;
}

bool HasCalleeSections(std::string_view cubin) {
  const absl::StatusOr<ElfFile> elf = ElfFile::Parse(cubin);
  // A function that is not at the start of its section is a copy inside a kernel.
  return elf.ok() && std::ranges::any_of(elf->symbols, [](const Symbol& symbol) {
           return symbol.is_function && !symbol.is_kernel && symbol.section != 0 &&
                  symbol.value == 0;
         });
}

}  // namespace warpline::symbolize
