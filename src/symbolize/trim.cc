#include "symbolize/trim.h"

#include <cstddef>
#include <cstring>
#include <vector>

#include "symbolize/elf_file.h"
#include "symbolize/functions.h"

namespace warpline::symbolize {
namespace {

constexpr size_t kSmallCubinBytes = 64 << 10;

// By section, whether it is the code of one of `names` or of something that they may call.
std::vector<bool> ReachedCode(const ElfFile& elf, const FunctionTable& table,
                              const std::set<std::string>& names) {
  std::vector<uint32_t> pending;
  for (uint32_t i = 0; i < table.functions.size(); ++i) {
    if (names.contains(table.functions[i].name)) pending.push_back(i);
  }
  std::vector<bool> reached(elf.sections.size());
  while (!pending.empty()) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (reached[table.details[index].section]) continue;
    reached[table.details[index].section] = true;
    const std::vector<uint32_t>& callees = table.functions[index].callees;
    pending.insert(pending.end(), callees.begin(), callees.end());
  }
  return reached;
}

bool DescribesWholeCubin(const Section& section) {
  const uint32_t type = section.header.sh_type;
  return type == SHT_STRTAB || type == SHT_SYMTAB || type == SHT_SYMTAB_SHNDX || type == SHT_NOTE ||
         section.name == ".symtab" || section.name == ".nv.info" ||
         section.name == ".nv.callgraph" || section.name == ".nv.prototype" ||
         section.name == ".nv.compat";
}

// The symbol table with no symbol reaching past its section, which nvdisasm would refuse.
std::string WithoutDroppedCode(const ElfFile& elf, const std::vector<bool>& reached) {
  std::string table(elf.Find(".symtab")->data);
  for (size_t i = 0; i < elf.symbols.size(); ++i) {
    const uint32_t section = elf.symbols[i].section;
    if (section == 0 || reached[section] || !elf.sections[section].data.empty()) continue;
    char* entry = table.data() + i * sizeof(Elf64_Sym);
    std::memset(entry + offsetof(Elf64_Sym, st_value), 0, sizeof(Elf64_Addr));
    std::memset(entry + offsetof(Elf64_Sym, st_size), 0, sizeof(Elf64_Xword));
  }
  return table;
}

}  // namespace

// Sections are emptied, never removed, so that every index in the file stays right.
std::string Trim(std::string_view image, const std::set<std::string>& keep_functions) {
  if (image.size() <= kSmallCubinBytes) return std::string(image);
  auto elf = ElfFile::Parse(image);
  if (!elf.ok()) return std::string(image);
  const Section* lines = elf->Find(".debug_line");
  if (lines && !lines->data.empty()) return std::string(image);
  const auto table = ReadFunctions(*elf);
  if (!table.ok()) return std::string(image);

  const std::vector<bool> reached = ReachedCode(*elf, *table, keep_functions);
  for (size_t i = 0; i < elf->sections.size(); ++i) {
    Section& section = elf->sections[i];
    const size_t owner = section.is_code() ? i : section.header.sh_info;
    if (!DescribesWholeCubin(section) && !(owner < reached.size() && reached[owner])) {
      section.data = {};
    }
  }
  const std::string symbols = WithoutDroppedCode(*elf, reached);
  elf->sections[elf->Find(".symtab") - elf->sections.data()].data = symbols;
  return WriteElf(elf->header, elf->sections);
}

}  // namespace warpline::symbolize
