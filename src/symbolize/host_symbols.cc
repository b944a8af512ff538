#include "symbolize/host_symbols.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"

namespace warpline::symbolize {
namespace {

using HostPlaces = std::map<uint64_t, std::vector<HostPlace>>;

// A call lies just before the address that it returns to.
std::vector<uint64_t> CallsWithin(const std::set<uint64_t>& returns, uint64_t begin, uint64_t end) {
  return {returns.upper_bound(begin), returns.upper_bound(std::max(begin, end))};
}

std::string BuildIdOf(Elf* elf) {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
  if (size <= 0) return "";
  return absl::BytesToHexString({static_cast<const char*>(bytes), static_cast<size_t>(size)});
}

// It goes through the symbols once, since a framework's library has hundreds of thousands.
void AddHostFunctions(Elf* elf, const std::set<uint64_t>& returns, HostPlaces& places) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)) {
      continue;
    }
    Elf_Data* const data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      for (const uint64_t address :
           CallsWithin(returns, symbol.st_value, symbol.st_value + symbol.st_size)) {
        const char* const name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name == nullptr) continue;
        // The compiler names its clones and pieces of a function with a suffix, such as ".cold".
        const std::string_view whole = name;
        places.try_emplace(address, 1, HostPlace{std::string(whole.substr(0, whole.find('.')))});
      }
    }
  }
}

std::string HostText(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* const text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : "";
}

uint64_t HostNumber(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? number : 0;
}

// Adds the functions below `parent` that hold `pc`, outermost first. The code of a lambda or of a
// local class is described inside a function that does not hold it, so all of them are searched.
bool FindHostScopes(Dwarf_Die& parent, uint64_t pc, int depth, std::vector<Dwarf_Die>& scopes) {
  constexpr int kDeepest = 200;
  Dwarf_Die die;
  for (int status = dwarf_child(&parent, &die); status == 0 && depth < kDeepest;
       status = dwarf_siblingof(&die, &die)) {
    const int tag = dwarf_tag(&die);
    const bool holds = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
                       dwarf_haspc(&die, pc) == 1;
    if (holds) scopes.push_back(die);
    if (FindHostScopes(die, pc, depth + 1, scopes) || holds) return true;
  }
  return false;
}

// `outermost` is the name of the symbol, which unlike the debug information's is always qualified.
std::vector<HostPlace> InlineChain(Dwarf_Die& unit, uint64_t pc, const std::string& outermost) {
  Dwarf_Line* const row = dwarf_getsrc_die(&unit, pc);
  Dwarf_Files* files = nullptr;
  int number = 0;
  if (row == nullptr || dwarf_lineno(row, &number) != 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  const std::filesystem::path folder = HostText(unit, DW_AT_comp_dir);
  const auto place = [&](const char* file, uint64_t line) {
    if (file == nullptr || line == 0) return HostPlace{};
    return HostPlace{"", (folder / file).lexically_normal(), static_cast<uint32_t>(line)};
  };
  std::vector<HostPlace> chain{place(dwarf_linesrc(row, nullptr, nullptr), number)};
  std::vector<Dwarf_Die> scopes;
  FindHostScopes(unit, pc, 0, scopes);
  for (size_t i = scopes.size(); i-- > 1;) {
    Dwarf_Die& inlined = scopes[i];
    const std::string mangled = HostText(inlined, DW_AT_linkage_name);
    chain.back().function = mangled.empty() ? HostText(inlined, DW_AT_name) : mangled;
    chain.push_back(
        place(dwarf_filesrc(files, HostNumber(inlined, DW_AT_call_file), nullptr, nullptr),
              HostNumber(inlined, DW_AT_call_line)));
  }
  chain.back().function = outermost;
  return chain;
}

void AddHostLines(Dwarf* dwarf, const std::set<uint64_t>& returns, HostPlaces& places) {
  Dwarf_Die unit;
  for (Dwarf_CU* next = nullptr;
       dwarf_get_units(dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    Dwarf_Addr base = 0;
    Dwarf_Addr begin = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &begin, &end)) > 0;) {
      if (begin == 0) continue;  // The linker has dropped that code.
      for (const uint64_t address : CallsWithin(returns, begin, end)) {
        const auto known = places.find(address);
        const std::string function = known != places.end() ? known->second.back().function : "";
        std::vector<HostPlace> chain = InlineChain(unit, address - 1, function);
        if (!chain.empty()) places[address] = std::move(chain);
      }
    }
  }
}

}  // namespace

std::map<uint64_t, std::vector<HostPlace>> LookUpCalls(const std::string& path,
                                                       const std::string& build_id,
                                                       const std::set<uint64_t>& addresses,
                                                       bool with_lines) {
  std::error_code absent;
  const int file = std::filesystem::is_regular_file(path, absent)
                       ? open(path.c_str(), O_RDONLY | O_CLOEXEC)
                       : -1;
  if (file < 0) return {};
  const absl::Cleanup close_file = [&] { close(file); };
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file, ELF_C_READ_MMAP, nullptr),
                                                     &elf_end);
  if (elf == nullptr || BuildIdOf(elf.get()) != build_id) return {};

  HostPlaces places;
  AddHostFunctions(elf.get(), addresses, places);
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(
      with_lines ? dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr) : nullptr, &dwarf_end);
  if (dwarf != nullptr) AddHostLines(dwarf.get(), addresses, places);
  return places;
}

}  // namespace warpline::symbolize
