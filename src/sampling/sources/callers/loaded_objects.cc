#include "sampling/sources/callers/loaded_objects.h"

#include <link.h>

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "absl/strings/escaping.h"
#include "symbolize/elf_file.h"

namespace warpline::sampling {
namespace {

std::string BuildIdIn(std::string_view notes, size_t alignment) {
  const auto aligned = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (size_t offset = 0; const auto note = symbolize::ReadAt<Elf64_Nhdr>(notes, offset);) {
    const size_t content = aligned(offset + sizeof(*note) + note->n_namesz);
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof("GNU") &&
        content + note->n_descsz <= notes.size()) {
      return absl::BytesToHexString({notes.data() + content, note->n_descsz});
    }
    offset = aligned(content + note->n_descsz);
  }
  return "";
}

struct ObjectSearch {
  std::span<const uintptr_t> addresses;
  std::vector<LoadedObject> found;

  void Visit(const dl_phdr_info& info) {
    const std::span segments(info.dlpi_phdr, info.dlpi_phnum);
    LoadedObject object{.bias = info.dlpi_addr, .begin = UINTPTR_MAX};
    for (const Elf64_Phdr& segment : segments) {
      if (segment.p_type != PT_LOAD) continue;
      object.begin = std::min(object.begin, object.bias + segment.p_vaddr);
      object.end = std::max(object.end, object.bias + segment.p_vaddr + segment.p_memsz);
    }
    if (std::ranges::none_of(addresses, [&](uintptr_t each) { return object.Contains(each); }))
      return;
    object.path = info.dlpi_name;
    for (const Elf64_Phdr& segment : segments) {
      if (segment.p_type != PT_NOTE || !object.build_id.empty() ||
          !object.Contains(object.bias + segment.p_vaddr)) {
        continue;
      }
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto* const notes = reinterpret_cast<const char*>(object.bias + segment.p_vaddr);
      object.build_id = BuildIdIn({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
    }
    found.push_back(std::move(object));
  }
};

}  // namespace

std::vector<LoadedObject> ObjectsAt(std::span<const uintptr_t> addresses) {
  ObjectSearch search{addresses};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        static_cast<ObjectSearch*>(data)->Visit(*info);
        return 0;
      },
      &search);
  static const std::string& program = *new std::string([] {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).string();
  }());
  for (LoadedObject& object : search.found) {
    std::error_code ignored;
    object.path =
        object.path.empty() ? program : std::filesystem::absolute(object.path, ignored).string();
  }
  return std::move(search.found);
}

}  // namespace warpline::sampling
