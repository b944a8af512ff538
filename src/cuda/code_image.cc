#include "cuda/code_image.h"

#include <elf.h>

#include <array>
#include <cstdint>

#include "base/own_memory.h"
#include "symbolize/cubin_outline.h"
#include "symbolize/elf_file.h"

namespace warpline::cuda {
namespace {

// As in the toolkit's fatbinary_section.h.
struct Wrapper {
  static constexpr uint32_t kMagic = 0x466243b1;
  static constexpr uint32_t kDeviceLinked = 2;
  uint32_t magic;
  uint32_t version;
  uintptr_t fatbin;
};

// The layout of a fat binary is unpublished. This is what nvcc writes, and a test holds it to that.
struct FatbinHeader {
  static constexpr uint32_t kMagic = 0xba55ed50;
  uint32_t magic;
  uint16_t version;
  uint16_t size;
};

struct FatbinEntry {
  static constexpr uint64_t kDebug = 0x2;
  std::array<uint32_t, 9> unused;
  uint32_t source_name_size;  // 0 without line tables.
  uint64_t flags;
};

template <typename T>
std::optional<T> ReadStruct(const OwnMemory& memory, uintptr_t address) {
  const auto bytes = memory.Read(address, sizeof(T));
  return bytes ? symbolize::ReadAt<T>(*bytes, 0) : std::nullopt;
}

// Its entries may be compressed, and are all built alike.
bool FatbinHasCallees(const OwnMemory& memory, uintptr_t address, bool device_linked) {
  const auto header = ReadStruct<FatbinHeader>(memory, address);
  if (!header || header->magic != FatbinHeader::kMagic) return false;
  const auto first = ReadStruct<FatbinEntry>(memory, address + header->size);
  return first && first->source_name_size > 0 &&
         (device_linked || (first->flags & FatbinEntry::kDebug) != 0);
}

}  // namespace

bool ImageHasCallees(const void* image) {
  const OwnMemory memory;
  const auto address = reinterpret_cast<uintptr_t>(image);
  if (const auto wrapper = ReadStruct<Wrapper>(memory, address);
      wrapper && wrapper->magic == Wrapper::kMagic) {
    return FatbinHasCallees(memory, wrapper->fatbin, wrapper->version == Wrapper::kDeviceLinked);
  }
  const std::string start = memory.Read(address, sizeof(Elf64_Ehdr)).value_or("");
  if (!start.starts_with(ELFMAG)) return FatbinHasCallees(memory, address, false);
  // A library's cubin can be tens of megabytes, so it is read in place.
  const std::optional<size_t> size = symbolize::CubinSize(start);
  if (!size || !memory.Read(address + *size - 1, 1)) return false;
  const std::string_view cubin(static_cast<const char*>(image), *size);
  return !symbolize::FunctionsWithLines(cubin).empty() && symbolize::HasCalleeSections(cubin);
}

}  // namespace warpline::cuda
