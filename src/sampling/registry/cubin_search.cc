#include "sampling/registry/cubin_search.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

#include "base/own_memory.h"
#include "symbolize/cubin_outline.h"

namespace warpline::sampling {
namespace {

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

// Returns false if the search is to end.
bool SearchRange(const OwnMemory& memory, uintptr_t begin, size_t size, const OnCubinFound& found) {
  const std::optional<std::string> bytes = memory.Read(begin, size);
  if (!bytes) return true;
  // Images are aligned, so their magic number does not straddle pages.
  for (size_t at = 0; (at = bytes->find(ELFMAG, at)) != std::string::npos; at += SELFMAG) {
    const std::optional<size_t> cubin_size =
        symbolize::CubinSize(memory.Read(begin + at, sizeof(Elf64_Ehdr)).value_or(""));
    if (!cubin_size) continue;
    std::optional<std::string> cubin = memory.Read(begin + at, *cubin_size);
    if (cubin && !found(begin + at, std::move(*cubin))) return false;
  }
  return true;
}

}  // namespace

void SearchMemoryForCubins(const OnCubinFound& found, Deadline deadline) {
  const OwnMemory memory;
  constexpr size_t kStep = size_t{1} << 20;
  for (const Mapping& mapping : HostMappings()) {
    for (uintptr_t begin = mapping.begin; begin < mapping.end; begin += kStep) {
      const size_t size = std::min(kStep, mapping.end - begin);
      if (Clock::now() > deadline) return;
      if (AnyPageResident(begin, size) && !SearchRange(memory, begin, size, found)) return;
    }
  }
}

}  // namespace warpline::sampling
