#include "symbolize/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <vector>

namespace warpline::symbolize {
namespace {

constexpr std::array<std::string_view, 5> kDwarfSections = {
    ".debug_str", ".debug_line", ".debug_info", ".debug_abbrev", ".debug_ranges"};
constexpr size_t kStringsIndex = 1, kLinesIndex = 2;  // In what ExtractDwarf writes.

size_t LongestString(std::string_view bytes) {
  size_t longest = 0;
  for (size_t run = 0; const char c : bytes) longest = std::max(longest, run = c ? run + 1 : 0);
  return longest;
}

size_t LongestWorkingDirectory(Dwarf* dwarf) {
  size_t longest = 0;
  Dwarf_Die die;
  Dwarf_Attribute attribute;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
    if (const char* path = dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute))) {
      longest = std::max(longest, std::strlen(path));
      if (longest > PATH_MAX) break;
    }
  }
  return longest;
}

// libdw copies a folder's name into the path of each of its files, and ends the process when memory
// runs out. So bound what a table could make it allocate.
bool PathsAreAffordable(std::string_view table, size_t working_directory) {
  constexpr uint64_t kBudget = uint64_t{2} << 30;
  constexpr size_t kLeastFileEntry = 5, kVersionAt = 4, kHeaderLengthAt = 6, kHeaderAt = 10;
  uint64_t worst = 0;
  while (const auto header_length = ReadAt<uint32_t>(table, kHeaderLengthAt)) {
    const uint64_t length = ReadAt<uint32_t>(table, 0).value_or(0);
    // Later versions, which ptxas does not write, keep their paths elsewhere.
    if (length > table.size() || ReadAt<uint16_t>(table, kVersionAt) > 4) return false;
    const size_t folder =
        LongestString(table.substr(kHeaderAt, std::min<uint64_t>(*header_length, length)));
    worst += std::max(folder, working_directory) * (length / kLeastFileEntry);
    table.remove_prefix(std::min(table.size(), length + sizeof(uint32_t)));
  }
  return worst <= kBudget && working_directory <= PATH_MAX;
}

// An ELF image with only the DWARF sections that lines need, relocated. libdw sees nothing else, so
// a cubin cannot make it inflate a section or open a file.
std::string ExtractDwarf(const ElfFile& elf) {
  std::vector<Section> sections(1);
  std::string names(1, '\0');
  const auto add = [&](std::string_view name, uint32_t type) -> Section& {
    const Elf64_Shdr header{
        .sh_name = static_cast<uint32_t>(names.size()), .sh_type = type, .sh_addralign = 1};
    names.append(name).push_back('\0');
    return sections.emplace_back(Section{.header = header});
  };
  std::array<std::string, kDwarfSections.size()> contents;
  for (size_t i = 0; i < kDwarfSections.size(); ++i) {
    if (const Section* section = elf.Find(kDwarfSections[i])) {
      contents[i] = Relocated(elf, *section);
    }
    add(kDwarfSections[i], SHT_PROGBITS).data = contents[i];
  }
  Section& name_table = add(".shstrtab", SHT_STRTAB);
  name_table.data = names;
  return WriteElf(
      {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
       .e_type = ET_EXEC,
       .e_machine = EM_CUDA,
       .e_version = EV_CURRENT,
       .e_ehsize = sizeof(Elf64_Ehdr),
       .e_shentsize = sizeof(Elf64_Shdr),
       .e_shnum = static_cast<uint16_t>(sections.size()),
       .e_shstrndx = static_cast<uint16_t>(sections.size() - 1)},
      sections);
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& elf) : image_(ExtractDwarf(elf)) {
  elf_version(EV_CURRENT);
  elf_.reset(elf_memory(image_.data(), image_.size()));
  if (!elf_) return;
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  const auto section = [&](size_t index) {
    const Elf_Data* data = elf_getdata(elf_getscn(elf_.get(), index), nullptr);
    return data ? std::string_view(static_cast<const char*>(data->d_buf), data->d_size) : "";
  };
  strings_ = section(kStringsIndex);
  if (dwarf_ && !PathsAreAffordable(section(kLinesIndex), LongestWorkingDirectory(dwarf()))) {
    dwarf_.reset();
  }
}

}  // namespace warpline::symbolize
