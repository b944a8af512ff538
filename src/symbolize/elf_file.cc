#include "symbolize/elf_file.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"

namespace warpline::symbolize {
namespace {

static_assert(std::endian::native == std::endian::little, "Cubins are read in the host's order");

absl::Status DamagedCubin(const char* what) {
  return absl::DataLossError(absl::StrCat("the cubin is cut short or damaged: ", what));
}

bool TakesNoRoom(const Elf64_Shdr& header) {
  // Before linking, global, local and shared memory have types of NVIDIA's own.
  constexpr uint32_t kGlobal = SHT_LOPROC + 7, kLocal = SHT_LOPROC + 9, kShared = SHT_LOPROC + 10,
                     kReservedShared = SHT_LOPROC + 0x15;
  const uint32_t type = header.sh_type;
  return type == SHT_NULL || type == SHT_NOBITS || type == kGlobal || type == kLocal ||
         type == kShared || type == kReservedShared;
}

// Reads names from string tables. Names may overlap, so without a budget a small file could spell
// gigabytes of them.
class NameReader {
 public:
  explicit NameReader(size_t image_bytes) : budget_(8 * image_bytes) {}

  std::optional<std::string_view> Read(std::string_view table, uint32_t offset) {
    if (offset == 0) return "";
    const size_t end = table.find('\0', offset);
    if (end == std::string_view::npos || end - offset > budget_) return std::nullopt;
    budget_ -= end - offset;
    return table.substr(offset, end - offset);
  }

 private:
  size_t budget_;
};

absl::Status ReadSections(std::string_view image, NameReader& names, ElfFile& elf) {
  const uint64_t table = elf.header.e_shoff;
  const auto first = ReadAt<Elf64_Shdr>(image, table);
  if (!first || elf.header.e_shentsize != sizeof(Elf64_Shdr)) {
    return DamagedCubin("it has no section table");
  }
  // Numbers too large for the file header are kept in the first section header.
  const uint64_t count = elf.header.e_shnum != 0 ? elf.header.e_shnum : first->sh_size;
  const uint32_t names_index =
      elf.header.e_shstrndx != SHN_XINDEX ? elf.header.e_shstrndx : first->sh_link;
  if (count > (image.size() - table) / sizeof(Elf64_Shdr) || names_index >= count) {
    return DamagedCubin("its section table is incomplete");
  }
  elf.sections.resize(count);
  uint64_t total = 0;
  for (uint64_t i = 0; i < count; ++i) {
    Section& section = elf.sections[i];
    std::memcpy(&section.header, image.data() + table + i * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr));
    const Elf64_Shdr& header = section.header;
    if (TakesNoRoom(header)) continue;
    if (header.sh_offset > image.size() || header.sh_size > image.size() - header.sh_offset) {
      return DamagedCubin("a section lies outside it");
    }
    section.data = image.substr(header.sh_offset, header.sh_size);
    total += header.sh_size;
  }
  // From sm_100 some sections share their bytes with a twin, but none has more than one.
  if (total > 2 * image.size()) return DamagedCubin("its sections overlap");
  for (Section& section : elf.sections) {
    const auto name = names.Read(elf.sections[names_index].data, section.header.sh_name);
    if (!name) return DamagedCubin("a section's name is unreadable");
    section.name = *name;
  }
  return absl::OkStatus();
}

absl::Status ReadSymbols(NameReader& names, ElfFile& elf) {
  const Section* table = elf.Find(".symtab");
  if (!table || table->header.sh_link >= elf.sections.size()) {
    return DamagedCubin("it has no symbol table");
  }
  const std::string_view strings = elf.sections[table->header.sh_link].data;
  const Section* wide_indices = elf.Find(".symtab_shndx");
  elf.symbols.reserve(table->data.size() / sizeof(Elf64_Sym));
  for (uint64_t i = 0; const auto raw = ReadAt<Elf64_Sym>(table->data, i * sizeof(Elf64_Sym));
       ++i) {
    const auto name = names.Read(strings, raw->st_name);
    if (!name) return DamagedCubin("a symbol's name is unreadable");
    uint32_t section = raw->st_shndx < SHN_LORESERVE ? raw->st_shndx : 0;
    if (raw->st_shndx == SHN_XINDEX && wide_indices) {
      section = ReadAt<uint32_t>(wide_indices->data, i * sizeof(uint32_t)).value_or(0);
    }
    elf.symbols.push_back({.name = *name,
                           .value = raw->st_value,
                           .size = raw->st_size,
                           .section = section < elf.sections.size() ? section : 0,
                           .is_function = ELF64_ST_TYPE(raw->st_info) == STT_FUNC,
                           .is_kernel = (raw->st_other & kEntrySymbol) != 0});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ElfFile> ElfFile::Parse(std::string_view image) {
  if (image.empty()) return absl::InvalidArgumentError("not a cubin: it is empty");
  if (!image.starts_with(ELFMAG)) {
    return absl::InvalidArgumentError("not a cubin: it is no ELF file (nvcc -cubin makes one)");
  }
  const auto header = ReadAt<Elf64_Ehdr>(image, 0);
  if (!header) return DamagedCubin("its header is incomplete");
  if (header->e_machine != EM_CUDA || header->e_ident[EI_CLASS] != ELFCLASS64) {
    return absl::InvalidArgumentError(
        "not a cubin: it is an ELF file for another machine (cuobjdump -xelf all extracts the "
        "cubins of a program or library)");
  }
  ElfFile elf{.header = *header};
  NameReader names(image.size());
  if (absl::Status status = ReadSections(image, names, elf); !status.ok()) return status;
  if (absl::Status status = ReadSymbols(names, elf); !status.ok()) return status;
  return elf;
}

const Section* ElfFile::Find(std::string_view name) const {
  const auto found = std::find_if(sections.begin(), sections.end(),
                                  [&](const Section& section) { return section.name == name; });
  return found == sections.end() ? nullptr : &*found;
}

std::vector<Relocation> ElfFile::Relocations(const Section& section) const {
  const bool has_addends = section.header.sh_type == SHT_RELA;
  const size_t stride = has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
  std::vector<Relocation> relocations;
  for (uint64_t at = 0; const auto entry = ReadAt<Elf64_Rel>(section.data, at); at += stride) {
    if (ELF64_R_SYM(entry->r_info) >= symbols.size()) continue;
    relocations.push_back({.offset = entry->r_offset,
                           .type = static_cast<uint32_t>(ELF64_R_TYPE(entry->r_info)),
                           .symbol = static_cast<uint32_t>(ELF64_R_SYM(entry->r_info)),
                           .addend = has_addends
                                         ? ReadAt<int64_t>(section.data, at + sizeof(Elf64_Rel))
                                         : std::nullopt});
  }
  return relocations;
}

uint32_t ElfFile::sm_version() const {
  return (header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xff;
}

std::string WriteElf(Elf64_Ehdr header, std::span<const Section> sections) {
  std::string image(sizeof(header), '\0');
  const auto align = [&] { image.resize((image.size() + 7) / 8 * 8); };
  std::vector<Elf64_Shdr> headers;
  for (const Section& section : sections) {
    Elf64_Shdr& placed = headers.emplace_back(section.header);
    if (placed.sh_type == SHT_NULL) continue;
    align();
    placed.sh_offset = image.size();
    if (!TakesNoRoom(placed)) placed.sh_size = section.data.size();
    image += section.data;
  }
  align();
  header.e_phoff = 0;
  header.e_phnum = 0;
  header.e_shoff = image.size();
  image.append(reinterpret_cast<const char*>(headers.data()), headers.size() * sizeof(Elf64_Shdr));
  std::memcpy(image.data(), &header, sizeof(header));
  return image;
}

}  // namespace warpline::symbolize
