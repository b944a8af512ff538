#include "symbolize/line_table.h"

#include <dwarf.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "symbolize/unit_strings.h"

namespace warpline::symbolize {
namespace {

// The index in `lines` of the row that libdw takes for the context of `row`.
std::optional<size_t> ContextIndex(Dwarf_Lines* lines, Dwarf_Line* row) {
  const Dwarf_Line* context = dwarf_linecontext(lines, row);
  if (!context) return std::nullopt;
  // Rows are an array of an opaque type, and one with a context is never alone in it.
  const auto address = [](const Dwarf_Line* line) { return reinterpret_cast<uintptr_t>(line); };
  const uintptr_t first = address(dwarf_onesrcline(lines, 0));
  return (address(context) - first) / (address(dwarf_onesrcline(lines, 1)) - first);
}

Dwarf_Word NumberOf(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : 0;
}

const char* InlinedName(Dwarf_Die& call) {
  Dwarf_Attribute attribute;
  for (const unsigned name : {DW_AT_MIPS_linkage_name, DW_AT_linkage_name, DW_AT_name}) {
    if (const char* text = dwarf_formstring(dwarf_attr_integrate(&call, name, &attribute))) {
      return text;
    }
  }
  return "";
}

}  // namespace

LineTable::LineTable(const ElfFile& elf) : debug_(elf) {
  if (!debug_.dwarf()) return;
  std::vector<UnitNames> units;
  Dwarf_CU* unit = nullptr;
  Dwarf_Files* files = nullptr;
  Dwarf_Lines* lines = nullptr;
  size_t file_count = 0, row_count = 0;
  for (Dwarf_Off at = 0, next = 0; dwarf_next_lines(debug_.dwarf(), at, &next, &unit, &files,
                                                    &file_count, &lines, &row_count) == 0;
       at = next) {
    files_of_unit_[at] = AddFiles(files, file_count);
    units.push_back(AddRows(lines, row_count, files_of_unit_[at]));
  }
  // Units are sorted, and so are often all of them together.
  const auto by_address = [](const Span& a, const Span& b) { return a.address < b.address; };
  if (!std::is_sorted(rows_.begin(), rows_.end(), by_address)) {
    std::stable_sort(rows_.begin(), rows_.end(), by_address);
  }
  NameSites(elf.sm_version(), units);
  AddInlinedCalls();
}

std::vector<Frame> LineTable::Frames(uint64_t start, uint64_t address) const {
  const Span* row = Find(rows_, address);
  if (!row || row->address < start || row->site == kNone) return {};
  const Frame& leaf = sites_[row->site].frame;
  if (leaf.line == 0) return {};
  uint32_t site = row->site;
  if (const Span* call = Find(inlined_, address); call && call->site != kNone) site = call->site;
  if (sites_[site].depth > kMaxInlineDepth) return {};

  std::vector<Frame> frames;
  frames.reserve(sites_[site].depth);
  for (; site != kNone; site = sites_[site].caller) frames.push_back(sites_[site].frame);
  frames.front().file = leaf.file;
  frames.front().line = leaf.line;
  return frames;
}

const LineTable::Span* LineTable::Find(const std::vector<Span>& spans, uint64_t address) {
  const auto after = std::partition_point(
      spans.begin(), spans.end(), [&](const Span& span) { return span.address <= address; });
  return after == spans.begin() ? nullptr : &after[-1];
}

uint32_t LineTable::AddSite(const Frame& frame, uint32_t caller) {
  sites_.push_back({frame, caller, caller == kNone ? 1 : sites_[caller].depth + 1});
  return sites_.size() - 1;
}

// Maps a unit's file numbers to indices into `files_`.
std::vector<uint32_t> LineTable::AddFiles(Dwarf_Files* files, size_t count) {
  std::vector<uint32_t> indices(count, kNone);
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Word mtime = 0, size = 0;
    const char* name = dwarf_filesrc(files, i, &mtime, &size);
    if (!name || std::string_view(name) == "???") continue;  // libdw's stand-in for file 0.
    const std::string path = NormalPath(name);
    const auto [entry, added] = file_by_path_.try_emplace(path, files_.size());
    if (added) files_.push_back({path, size, mtime});
    indices[i] = entry->second;
  }
  return indices;
}

LineTable::UnitNames LineTable::AddRows(Dwarf_Lines* lines, size_t count,
                                        std::span<const uint32_t> files) {
  UnitNames names;
  std::vector<uint32_t> site_of_row(count, kNone);
  size_t sequence = 0;  // The first row of the current one.
  uint32_t section = 0;
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Line* row = dwarf_onesrcline(lines, i);
    Dwarf_Addr address = 0;
    bool ends = false;
    int line = 0;
    Dwarf_Files* unit_files = nullptr;
    size_t file = 0;
    dwarf_lineaddr(row, &address);
    dwarf_lineendsequence(row, &ends);
    dwarf_lineno(row, &line);
    if (std::exchange(section, SectionOf(address)) != SectionOf(address)) sequence = i;
    if (ends) sequence = i + 1;

    // ptxas numbers contexts from the start of the sequence, libdw from the start of the unit.
    const std::optional<size_t> context = ContextIndex(lines, row);
    const uint32_t caller =
        context && sequence + *context < i ? site_of_row[sequence + *context] : kNone;
    if (!ends && section != 0 && line >= 0 && (!context || caller != kNone) &&
        dwarf_line_file(row, &unit_files, &file) == 0 && file < files.size() &&
        files[file] != kNone) {
      site_of_row[i] = AddSite({files[file], static_cast<uint32_t>(line)}, caller);
    }
    if (const char* name = context ? dwarf_linefunctionname(debug_.dwarf(), row) : nullptr) {
      names.push_back({site_of_row[i], static_cast<size_t>(name - debug_.strings().data())});
    }
    if (section == 0) continue;
    if (!rows_.empty() && rows_.back().address == address) rows_.pop_back();
    rows_.push_back({address, site_of_row[i]});
  }
  return names;
}

void LineTable::NameSites(uint32_t sm_version, std::span<const UnitNames> units) {
  std::vector<std::optional<size_t>> shifts(units.size(), 0);
  if (sm_version >= 90 && units.size() > 1) {
    std::vector<std::vector<size_t>> offsets;
    for (const UnitNames& unit : units) {
      std::set<size_t> used;
      for (const NamedSite& named : unit) used.insert(named.offset);
      offsets.emplace_back(used.begin(), used.end());
    }
    shifts = PlaceUnitStrings(debug_.strings(), offsets);
  }
  for (size_t i = 0; i < units.size(); ++i) {
    const std::optional<size_t> shift = shifts[i];
    if (!shift) continue;
    for (const NamedSite& named : units[i]) {
      if (named.site == kNone || *shift + named.offset >= debug_.strings().size()) continue;
      sites_[named.site].frame.function = Measured(&debug_.strings()[*shift + named.offset]);
    }
  }
}

// Names are long and used by many rows, so each is measured once. The image that they lie in ends
// with zeros, so this stays inside it.
std::string_view LineTable::Measured(const char* name) {
  const auto [entry, is_new] = names_.try_emplace(name);
  if (is_new) entry->second = name;
  return entry->second;
}

void LineTable::AddInlinedCalls() {
  std::vector<InlinedRange> ranges;
  uint8_t type = 0;
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(debug_.dwarf(), unit, &unit, nullptr, &type, &die, nullptr) == 0;) {
    // Other types of unit name a file for libdw to open.
    if (type == DW_UT_compile) CollectInlinedCalls(die, ranges);
  }
  std::stable_sort(ranges.begin(), ranges.end(),
                   [](const InlinedRange& a, const InlinedRange& b) { return a.begin < b.begin; });

  // Flatten the nested ranges, so that each address has its innermost call.
  std::vector<InlinedRange> open;
  const auto close_up_to = [&](uint64_t address) {
    while (!open.empty() && open.back().end <= address) {
      const uint64_t end = std::max(open.back().end, inlined_.back().address);
      open.pop_back();
      inlined_.push_back({end, open.empty() ? kNone : open.back().site});
    }
  };
  for (const InlinedRange& range : ranges) {
    close_up_to(range.begin);
    open.push_back(range);
    inlined_.push_back({range.begin, range.site});
  }
  close_up_to(UINT64_MAX);
}

// Adds ranges in the order of the tree, so that outer calls come before inner ones.
void LineTable::CollectInlinedCalls(Dwarf_Die unit, std::vector<InlinedRange>& ranges) {
  const auto listed = files_of_unit_.find(NumberOf(unit, DW_AT_stmt_list));
  if (listed == files_of_unit_.end()) return;
  const std::vector<uint32_t>& files = listed->second;

  struct Visit {
    Dwarf_Die die;
    uint32_t outer;  // The site of the inlined call that holds it.
    uint32_t level;
  };
  std::vector<Visit> pending = {{unit, kNone, 0}};
  Dwarf_Off reached = 0;
  while (!pending.empty()) {
    auto [die, outer, level] = pending.back();
    pending.pop_back();
    // In a sound tree each entry lies after the last, and so none is visited twice.
    if (std::exchange(reached, dwarf_dieoffset(&die)) >= dwarf_dieoffset(&die)) return;
    Dwarf_Die next;
    if (level > 0 && dwarf_siblingof(&die, &next) == 0) pending.push_back({next, outer, level});
    if (dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
      outer = AddInlinedCall(die, outer, files);
      Dwarf_Addr base = 0, begin = 0, end = 0;
      for (ptrdiff_t at = 0; ranges.size() < kMaxLineTableBytes &&
                             (at = dwarf_ranges(&die, at, &base, &begin, &end)) > 0;) {
        if (SectionOf(begin) != 0 && begin < end) ranges.push_back({begin, end, outer});
      }
    }
    // An inlined call is often wrapped in a lexical block or two.
    if (level < 4 * kMaxInlineDepth && dwarf_child(&die, &next) == 0) {
      pending.push_back({next, outer, level + 1});
    }
  }
}

uint32_t LineTable::AddInlinedCall(Dwarf_Die& call, uint32_t outer,
                                   std::span<const uint32_t> files) {
  const Dwarf_Word file = NumberOf(call, DW_AT_call_file);
  if (file >= files.size() || files[file] == kNone) return outer;
  const Site holder = outer == kNone ? Site{} : sites_[outer];
  const auto line = static_cast<uint32_t>(NumberOf(call, DW_AT_call_line));
  const uint32_t caller = AddSite({files[file], line, holder.frame.function}, holder.caller);
  return AddSite({.function = Measured(InlinedName(call))}, caller);
}

}  // namespace warpline::symbolize
