#include "cuda/dispatch_table.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <set>
#include <span>

#include "absl/strings/ascii.h"

namespace warpline::cuda {
namespace {

// Where the loader has put a library.
class LibraryLayout {
 public:
  explicit LibraryLayout(const link_map& library) : library_(library) {
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t /*size*/, void* data) {
          auto& self = *static_cast<LibraryLayout*>(data);
          if (info->dlpi_addr == self.library_.l_addr)
            self.segments_ = {info->dlpi_phdr, info->dlpi_phnum};
          return 0;
        },
        this);
  }

  bool IsWritable(const void* place) const {
    return Has(place, PT_LOAD, PF_W) && !Has(place, PT_GNU_RELRO, PF_R);
  }
  bool IsCode(const void* place) const { return Has(place, PT_LOAD, PF_X); }

  // The names of its dynamic symbols, among other strings. Each ends in a null character.
  std::string_view Names() const {
    const char* begin = nullptr;
    size_t size = 0;
    for (const Elf64_Dyn* entry = library_.l_ld; entry->d_tag != DT_NULL; ++entry) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      if (entry->d_tag == DT_STRTAB) begin = reinterpret_cast<const char*>(entry->d_un.d_ptr);
      if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
    return Has(begin, PT_LOAD, PF_R) ? std::string_view(begin, size) : "";
  }

 private:
  bool Has(const void* place, uint32_t type, uint32_t flag) const {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(place) - library_.l_addr;
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type == type && (segment.p_flags & flag) != 0 &&
             offset - segment.p_vaddr < segment.p_memsz;
    });
  }

  const link_map& library_;
  std::span<const Elf64_Phdr> segments_;
};

// Looks for x86-64's `call *offset(%rip)` or `jmp *offset(%rip)` through a pointer that can be
// written and that leads to the library's own code.
void** SlotIn(std::span<unsigned char> code, const LibraryLayout& layout) {
  constexpr size_t kInstructionBytes = 6;
  for (size_t at = 0; at + kInstructionBytes <= code.size(); ++at) {
    if (code[at] != 0xff || (code[at + 1] != 0x15 && code[at + 1] != 0x25)) continue;
    int32_t offset = 0;
    std::memcpy(&offset, &code[at + 2], sizeof(offset));
    auto** const slot = reinterpret_cast<void**>(code.data() + at + kInstructionBytes + offset);
    if (reinterpret_cast<uintptr_t>(slot) % sizeof(void*) == 0 && layout.IsWritable(slot) &&
        layout.IsCode(*slot)) {
      return slot;
    }
  }
  return nullptr;
}

// Returns what dladdr1 adds for `request`, or null.
template <typename T>
const T* AskLoader(const void* address, int request) {
  Dl_info ignored{};
  void* answer = nullptr;
  return dladdr1(address, &ignored, &answer, request) != 0 ? static_cast<T*>(answer) : nullptr;
}

}  // namespace

std::vector<DriverEntry> ListDriverEntries(const void* any_function) {
  std::vector<DriverEntry> entries;
  const auto* const library = AskLoader<link_map>(any_function, RTLD_DL_LINKMAP);
  void* const handle =
      library != nullptr ? dlopen(library->l_name, RTLD_NOW | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return entries;
  const LibraryLayout layout(*library);
  std::set<std::string_view> listed;
  std::set<void**> taken;
  const std::string_view names = layout.Names();
  // The linker stores a name that is the end of another only once, so one can begin anywhere.
  for (size_t at = 0; (at = names.find("cu", at)) != std::string_view::npos; ++at) {
    const std::string_view name = &names[at];
    if (name.size() < 3 || !absl::ascii_isupper(name[2])) continue;
    void* const function = dlsym(handle, name.data());
    const auto* const symbol =
        layout.IsCode(function) ? AskLoader<Elf64_Sym>(function, RTLD_DL_SYMENT) : nullptr;
    if (symbol == nullptr || !listed.insert(name).second) continue;
    void** const slot = SlotIn({static_cast<unsigned char*>(function), symbol->st_size}, layout);
    entries.push_back({name, function, taken.insert(slot).second ? slot : nullptr});
  }
  return entries;
}

}  // namespace warpline::cuda
