#include "sampling/cubin_image.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "symbolize/elf_file.h"

namespace warpline::sampling {
namespace {

using symbolize::ReadAt;

constexpr size_t kLargestCubin = size_t{1} << 30;

struct Mapping {
  uintptr_t begin = 0;
  uintptr_t end = 0;
  int order = 0;
};

// Readable host memory, with the likeliest places for the driver's copy of a cubin first.
std::vector<Mapping> HostMappings() {
  std::vector<Mapping> mappings;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    Mapping mapping;
    char dash = 0;
    std::string access, offset, device, inode, name;
    std::istringstream(line) >> std::hex >> mapping.begin >> dash >> mapping.end >> access >>
        offset >> device >> inode >> name;
    // Reading a device's mapping, or managed memory, would be felt by the program.
    if (!access.starts_with('r') || !access.ends_with('p') || name.starts_with("/dev/")) continue;
    mapping.order = name == "[heap]" ? 0 : name.empty() ? 1 : 2;
    // Vast reservations, such as a sanitizer's, would use up the time for the search.
    constexpr uintptr_t kVast = uintptr_t{16} << 30;
    if (name.empty() && mapping.end - mapping.begin > kVast) mapping.order = 3;
    mappings.push_back(mapping);
  }
  std::stable_sort(mappings.begin(), mappings.end(),
                   [](const Mapping& a, const Mapping& b) { return a.order < b.order; });
  return mappings;
}

bool AnyPageResident(uintptr_t begin, size_t size) {
  std::vector<unsigned char> pages(size / getpagesize());
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address comes from the kernel as a number.
  return mincore(reinterpret_cast<void*>(begin), size, pages.data()) == 0 &&
         std::any_of(pages.begin(), pages.end(), [](unsigned char page) { return page & 1; });
}

}  // namespace

// Its tables of sections and segments come last.
std::optional<size_t> CubinSize(std::string_view bytes) {
  const auto header = ReadAt<Elf64_Ehdr>(bytes, 0);
  if (!header || header->e_machine != EM_CUDA || header->e_shoff > kLargestCubin ||
      header->e_phoff > kLargestCubin) {
    return std::nullopt;
  }
  return std::max(header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
                  header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
}

std::vector<std::string_view> FunctionsWithLines(std::string_view cubin) {
  const auto header = ReadAt<Elf64_Ehdr>(cubin, 0);
  if (!header) return {};
  const auto section = [&](size_t index) {
    return ReadAt<Elf64_Shdr>(cubin, header->e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto names = section(header->e_shstrndx);
  if (!names || names->sh_offset > cubin.size()) return {};
  const std::string_view table = cubin.substr(names->sh_offset, names->sh_size);

  constexpr std::string_view kCodePrefix = ".text.";
  std::vector<std::string_view> functions;
  bool has_lines = false;
  for (size_t i = 0; i < header->e_shnum; ++i) {
    const auto entry = section(i);
    if (!entry || entry->sh_name >= table.size()) continue;
    std::string_view name = table.substr(entry->sh_name);
    name = name.substr(0, name.find('\0'));
    has_lines |= name == ".debug_line" && entry->sh_size > 0;
    if (name.starts_with(kCodePrefix)) functions.push_back(name.substr(kCodePrefix.size()));
  }
  if (!has_lines) functions.clear();
  return functions;
}

bool HasCalleeSections(std::string_view cubin) {
  const auto header = ReadAt<Elf64_Ehdr>(cubin, 0);
  for (size_t i = 0; header && i < header->e_shnum; ++i) {
    const auto table = ReadAt<Elf64_Shdr>(cubin, header->e_shoff + i * sizeof(Elf64_Shdr));
    if (!table || table->sh_type != SHT_SYMTAB || table->sh_offset > cubin.size()) continue;
    const std::string_view symbols = cubin.substr(table->sh_offset, table->sh_size);
    for (size_t at = 0; const auto symbol = ReadAt<Elf64_Sym>(symbols, at);
         at += sizeof(Elf64_Sym)) {
      // A function that is not at the start of its section is a copy inside a kernel.
      if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
          symbol->st_value == 0 && (symbol->st_other & symbolize::kEntrySymbol) == 0) {
        return true;
      }
    }
  }
  return false;
}

OwnMemory::OwnMemory() : file_(open("/proc/self/mem", O_RDONLY | O_CLOEXEC)) {}

OwnMemory::~OwnMemory() {
  if (file_ >= 0) close(file_);
}

std::optional<std::string> OwnMemory::Read(uintptr_t address, size_t size) const {
  std::string bytes(size, '\0');
  if (pread(file_, bytes.data(), size, static_cast<off_t>(address)) != static_cast<ssize_t>(size)) {
    return std::nullopt;
  }
  return bytes;
}

bool OwnMemory::FindCubinsIn(uintptr_t begin, size_t size, const Found& found) const {
  const std::optional<std::string> bytes = Read(begin, size);
  if (!bytes) return true;
  // Images are aligned, so their magic number does not straddle pages.
  for (size_t at = 0; (at = bytes->find(ELFMAG, at)) != std::string::npos; at += SELFMAG) {
    const std::optional<size_t> cubin_size =
        CubinSize(Read(begin + at, sizeof(Elf64_Ehdr)).value_or(""));
    if (!cubin_size) continue;
    std::optional<std::string> cubin = Read(begin + at, *cubin_size);
    if (cubin && !found(begin + at, std::move(*cubin))) return false;
  }
  return true;
}

void OwnMemory::FindCubins(const Found& found, Deadline deadline) const {
  constexpr size_t kStep = size_t{1} << 20;
  for (const Mapping& mapping : HostMappings()) {
    for (uintptr_t begin = mapping.begin; begin < mapping.end; begin += kStep) {
      const size_t size = std::min(kStep, mapping.end - begin);
      if (Clock::now() > deadline) return;
      if (AnyPageResident(begin, size) && !FindCubinsIn(begin, size, found)) return;
    }
  }
}

}  // namespace warpline::sampling
