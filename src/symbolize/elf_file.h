// The ELF container of a cubin. All reads are checked, so the bytes may be anything.

#ifndef WARPLINE_SYMBOLIZE_ELF_FILE_H_
#define WARPLINE_SYMBOLIZE_ELF_FILE_H_

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace warpline::symbolize {

inline constexpr uint8_t kEntrySymbol = 0x10;  // In st_other.

// The T at `offset`, if all of it lies within `bytes`.
template <typename T>
std::optional<T> ReadAt(std::string_view bytes, uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

struct Section {
  Elf64_Shdr header{};
  std::string_view name;
  std::string_view data;  // Empty for a section that takes no room in the file.

  bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) && name.starts_with(".text."); }
  bool is_relocations() const { return header.sh_type == SHT_REL || header.sh_type == SHT_RELA; }
};

struct Symbol {
  std::string_view name;
  uint64_t value = 0;
  uint64_t size = 0;
  uint32_t section = 0;  // A valid index; 0 if it is in none.
  bool is_function = false;
  bool is_kernel = false;
};

struct Relocation {
  uint64_t offset = 0;
  uint32_t type = 0;
  uint32_t symbol = 0;            // A valid index.
  std::optional<int64_t> addend;  // If empty, the addend is the value at `offset`.
};

// Views into an image, which must outlive it.
struct ElfFile {
  static absl::StatusOr<ElfFile> Parse(std::string_view image);

  // Null if there is none.
  const Section* Find(std::string_view name) const;
  // The entries of a section of relocations, but for those that name no symbol.
  std::vector<Relocation> Relocations(const Section& section) const;
  uint32_t sm_version() const;

  Elf64_Ehdr header{};
  std::vector<Section> sections;
  std::vector<Symbol> symbols;
};

// An image of `sections`, with their offsets and sizes set to fit their data, and no segments.
std::string WriteElf(Elf64_Ehdr header, std::span<const Section> sections);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_ELF_FILE_H_
