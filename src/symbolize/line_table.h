// The source lines and inline chains of a cubin's code.
//
// With -lineinfo, each row of `.debug_line` names the row that it was inlined at. With -G, rows
// give only the innermost line, and `.debug_info` has the nesting of the inlined calls.

#ifndef WARPLINE_SYMBOLIZE_LINE_TABLE_H_
#define WARPLINE_SYMBOLIZE_LINE_TABLE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "symbolize/cubin.h"
#include "symbolize/debug_info.h"

namespace warpline::symbolize {

// Whatever is damaged is left without lines.
class LineTable {
 public:
  explicit LineTable(const ElfFile& elf);

  bool empty() const { return rows_.empty(); }
  std::span<const File> files() const { return files_; }

  // The chain at `address`, innermost first, if a row at or after `start` covers it. The last
  // frame's function is left empty.
  std::vector<Frame> Frames(uint64_t start, uint64_t address) const;

 private:
  static constexpr uint32_t kNone = 0xffffffff;

  // A line of a function, and where that function was inlined.
  struct Site {
    Frame frame;
    uint32_t caller = kNone;  // Index into `sites_`.
    uint32_t depth = 1;
  };
  // From `address` up to the next Span, code is at `site`.
  struct Span {
    uint64_t address = 0;
    uint32_t site = kNone;
  };
  struct InlinedRange {
    uint64_t begin = 0;
    uint64_t end = 0;
    uint32_t site = kNone;
  };
  // The sites of a unit of `.debug_line` that have a name, with its offset in `.debug_str`.
  struct NamedSite {
    uint32_t site = kNone;
    size_t offset = 0;
  };
  using UnitNames = std::vector<NamedSite>;

  static const Span* Find(const std::vector<Span>& spans, uint64_t address);
  uint32_t AddSite(const Frame& frame, uint32_t caller);
  std::vector<uint32_t> AddFiles(Dwarf_Files* files, size_t count);
  UnitNames AddRows(Dwarf_Lines* lines, size_t count, std::span<const uint32_t> files);
  void NameSites(uint32_t sm_version, std::span<const UnitNames> units);
  std::string_view Measured(const char* name);
  void AddInlinedCalls();
  void CollectInlinedCalls(Dwarf_Die unit, std::vector<InlinedRange>& ranges);
  uint32_t AddInlinedCall(Dwarf_Die& call, uint32_t outer, std::span<const uint32_t> files);

  DebugInfo debug_;
  std::vector<File> files_;
  std::vector<Site> sites_;
  std::vector<Span> rows_;     // By address.
  std::vector<Span> inlined_;  // By address. Their sites lack the line, which the rows give.

  absl::flat_hash_map<std::string, uint32_t> file_by_path_;
  absl::flat_hash_map<Dwarf_Off, std::vector<uint32_t>> files_of_unit_;  // By the unit's offset.
  absl::flat_hash_map<const void*, std::string_view> names_;
};

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_LINE_TABLE_H_
