// Stands for a program that exports other releases of warpline's dependencies, and an allocator
// whose memory does not mix with that of malloc. warpline must not call the former, and must use
// the latter throughout or not at all.

#include <cstddef>
#include <cstdlib>

extern "C" {
void sqlite3_initialize() { std::abort(); }
void sqlite3_open_v2() { std::abort(); }
void elf_memory() { std::abort(); }
void dwarf_begin_elf() { std::abort(); }
}

namespace re2 {
struct RE2 {
  ~RE2();
};
RE2::~RE2() { std::abort(); }
}  // namespace re2

constexpr size_t kHeaderBytes = 16;

void* operator new(size_t bytes) {
  return static_cast<char*>(std::calloc(1, bytes + kHeaderBytes)) + kHeaderBytes;
}

void operator delete(void* memory) noexcept {
  if (memory != nullptr) std::free(static_cast<char*>(memory) - kHeaderBytes);
}
