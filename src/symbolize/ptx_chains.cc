#include "symbolize/ptx_chains.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"

namespace warpline::symbolize {

PtxChains::PtxChains(const ElfFile& elf, std::string_view inlining, std::span<const File> files)
    : ptx_lines_(ReadLineProgram(elf, ".nv_debug_line_sass").rows) {
  static const LazyRE2 kFile{R"(file (\d+) (.*))", RE2::Latin1};
  static const LazyRE2 kChain{R"(at (\d+))", RE2::Latin1};
  static const LazyRE2 kFrame{R"( (\d+):(\d+):(\w*))", RE2::Latin1};
  std::map<std::string_view, uint32_t> index_by_path;
  for (uint32_t index = 0; index < files.size(); ++index) index_by_path[files[index].path] = index;

  std::map<uint32_t, uint32_t> index_by_number;
  for (const absl::string_view text :
       absl::StrSplit(absl::string_view(inlining.data(), inlining.size()), '\n')) {
    re2::StringPiece rest(text.data(), text.size());
    uint32_t number = 0;
    if (RE2::Consume(&rest, *kChain, &number)) {
      std::vector<Frame>& chain = chains_[number];
      uint32_t line = 0;
      for (re2::StringPiece name;
           chain.size() < kMaxInlineDepth && RE2::Consume(&rest, *kFrame, &number, &line, &name);) {
        const auto file = index_by_number.find(number);
        if (file == index_by_number.end()) continue;
        chain.push_back({file->second, line, {name.data(), name.size()}});
      }
    } else if (std::string escaped, path;
               RE2::FullMatch(rest, *kFile, &number, &escaped) && absl::CUnescape(escaped, &path)) {
      if (const auto found = index_by_path.find(path); found != index_by_path.end()) {
        index_by_number[number] = found->second;
      }
    }
  }
}

std::vector<Frame> PtxChains::Extend(uint64_t address, const Frame& leaf) const {
  const auto next_row = std::ranges::upper_bound(ptx_lines_, address, {}, &LineRow::address);
  if (next_row == ptx_lines_.begin()) return {leaf};
  const LineRow& row = *std::prev(next_row);
  const auto next_chain = chains_.upper_bound(row.line);
  if (SectionOf(row.address) != SectionOf(address) || next_chain == chains_.begin()) return {leaf};
  const std::vector<Frame>& chain = std::prev(next_chain)->second;
  if (chain.empty() || chain[0].file != leaf.file || chain[0].line != leaf.line) return {leaf};
  return chain;
}

}  // namespace warpline::symbolize
