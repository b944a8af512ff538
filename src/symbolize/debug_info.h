// Opens a cubin's DWARF with libdw.

#ifndef WARPLINE_SYMBOLIZE_DEBUG_INFO_H_
#define WARPLINE_SYMBOLIZE_DEBUG_INFO_H_

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "symbolize/elf_file.h"
#include "symbolize/line_program.h"

namespace warpline::symbolize {

class DebugInfo {
 public:
  explicit DebugInfo(const ElfFile& elf);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;

  // Null if libdw finds nothing to read.
  Dwarf* dwarf() const { return dwarf_.get(); }
  // `.debug_str`, at the address where libdw has it.
  std::string_view strings() const { return strings_; }

 private:
  std::string image_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
  std::string_view strings_;
};

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_DEBUG_INFO_H_
