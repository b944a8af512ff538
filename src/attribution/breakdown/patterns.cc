#include "attribution/breakdown/patterns.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "attribution/grouped.h"
#include "re2/re2.h"

namespace warpline::attribution {
namespace {

struct ElementType {
  std::string_view name;
  const char* plural;
  uint32_t bytes;
};

constexpr std::array<ElementType, 5> kElementTypes{{{"float", "floats", 4},
                                                    {"double", "doubles", 8},
                                                    {"int", "ints", 4},
                                                    {"half", "halves", 2},
                                                    {"__half", "halves", 2}}};

// A declaration is looked for this far above an access.
constexpr size_t kMostBytesToDeclaration = 64 << 10;

// The text up to the end of line `number`, without the line's end. Empty if there is no such line.
std::string_view ThroughLine(std::string_view text, uint32_t number) {
  size_t begin = 0;
  for (uint32_t line = 1; line < number; ++line) {
    begin = text.find('\n', begin);
    if (begin++ == std::string_view::npos) return {};
  }
  return text.substr(0, text.find('\n', begin));
}

// The type of the shared arrays that a line indexes, as their nearest declarations above it give
// it. Null unless there is such an array, and all have the same one of kElementTypes.
const ElementType* SharedElementType(const SourceFile& file, uint32_t number) {
  static const LazyRE2 kIndexed = {R"((\w+)\s*\[)"};
  static const LazyRE2 kDeclared = {R"(__shared__\s+(?:volatile\s+)?([\w:<> ]*?)\s+(\w+)\s*\[)"};
  if (file.state != SourceFile::Text::kAsBuilt) return nullptr;
  std::string_view text = ThroughLine(file.text, number);
  text.remove_prefix(text.size() - std::min(text.size(), kMostBytesToDeclaration));

  std::map<std::string, std::string> type_of_array;
  re2::StringPiece above(text.data(), text.size());
  std::string name;
  for (std::string type; RE2::FindAndConsume(&above, *kDeclared, &type, &name);) {
    type_of_array[name] = type;
  }
  std::set<std::string> types;
  text.remove_prefix(text.rfind('\n') + 1);
  for (re2::StringPiece line(text.data(), text.size());
       RE2::FindAndConsume(&line, *kIndexed, &name);) {
    if (type_of_array.contains(name)) types.insert(type_of_array[name]);
  }
  for (const ElementType& type : kElementTypes) {
    if (types.size() == 1 && *types.begin() == type.name) return &type;
  }
  return nullptr;
}

// A wide access may move several elements at once, so without a type it is described in bytes.
std::string PaddedRow(const AccessPattern& pattern, const ElementType* type) {
  const uint32_t bytes = pattern.padded_row_bytes;
  if (type != nullptr && type->bytes <= pattern.access_bytes && bytes % type->bytes == 0) {
    return absl::StrCat(Grouped(bytes / type->bytes), " ", type->plural);
  }
  if (pattern.access_bytes == 4 && bytes % 4 == 0) {
    return absl::StrCat(Grouped(bytes / 4), " elements of 4 bytes");
  }
  return Grouped(bytes) + " bytes";
}

std::string PatternText(const AccessPattern& pattern, const ElementType* type) {
  std::vector<std::string> parts;
  if (pattern.stride_bytes) {
    const auto stride = static_cast<uint64_t>(*pattern.stride_bytes);
    const uint64_t distance = *pattern.stride_bytes < 0 ? -stride : stride;
    // If most neighbours are adjacent, their distance is not what is wrong.
    if (distance > pattern.access_bytes) {
      parts.push_back("neighbouring threads are " + Grouped(distance) + " bytes apart");
    }
  }
  if (pattern.padded_row_bytes > 0) {
    parts.push_back("rows of " + PaddedRow(pattern, type) + " would have no conflict");
  }
  return absl::StrJoin(parts, ", and ");
}

}  // namespace

void FindPatterns(const recording::CountedLaunch& emulated, model::Kernel& kernel) {
  std::map<std::string_view, const std::map<uint32_t, recording::AccessPattern>*> by_function;
  for (const auto& [key, by_pc] : emulated.patterns) by_function[key.name] = &by_pc;
  struct Found {
    double excess;
    const model::Instruction* instruction;
    const recording::AccessPattern* pattern;
  };
  std::vector<Found> all;
  for (const model::Instruction& instruction : kernel.instructions) {
    const auto function = by_function.find(kernel.functions[instruction.function].mangled_name);
    if (function == by_function.end()) continue;
    const auto pattern = function->second->find(instruction.pc);
    const model::Counts& counts = instruction.cost.counts;
    const double excess = counts.ExcessSectors() + counts.ExcessWavefronts();
    if (pattern != function->second->end() && excess > 0) {
      all.push_back({excess, &instruction, &pattern->second});
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Found::excess);
  for (const auto& [excess, instruction, pattern] : all) {
    std::vector<AccessPattern>& patterns = kernel.lines[instruction->line].patterns;
    if (std::ranges::count(patterns, instruction->operation, &AccessPattern::operation) > 0) {
      continue;
    }
    patterns.push_back({.operation = instruction->operation,
                        .access_bytes = pattern->access_bytes,
                        .stride_bytes = pattern->stride,
                        .row_bytes = pattern->row_bytes,
                        .padded_row_bytes = pattern->padded_row_bytes});
  }
}

void DescribePatterns(std::span<const SourceFile> files, model::Kernel& kernel) {
  for (model::Line& line : kernel.lines) {
    for (AccessPattern& pattern : line.patterns) {
      const ElementType* type =
          line.location && pattern.padded_row_bytes > 0
              ? SharedElementType(files[line.location->file], line.location->line)
              : nullptr;
      pattern.text = PatternText(pattern, type);
    }
  }
}

}  // namespace warpline::attribution
