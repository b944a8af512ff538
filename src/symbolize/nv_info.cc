#include "symbolize/nv_info.h"

#include <algorithm>
#include <map>

#include "symbolize/elf_file.h"

namespace warpline::symbolize {
namespace {

constexpr uint8_t kParameterBank = 0x0a;
constexpr uint8_t kFrameSize = 0x11;
constexpr uint8_t kStackSize = 0x12;
constexpr uint8_t kParameter = 0x17;
constexpr uint8_t kRegisterCount = 0x2f;
constexpr uint8_t kIndirectBranchTargets = 0x34;
constexpr uint8_t kLargeParameter = 0x45;  // For kernels with over 4 KiB of arguments.
constexpr uint8_t kAnnotations = 0x55;

// The payloads of the records of `attribute`, up to the first record that is cut short.
std::vector<std::string_view> Payloads(std::string_view section, uint8_t attribute) {
  struct Record {
    uint8_t format;
    uint8_t attribute;
    uint16_t value;
  };
  constexpr uint8_t kSized = 4;  // `value` is the size of a payload that follows.
  std::vector<std::string_view> payloads;
  while (const auto record = ReadAt<Record>(section, 0)) {
    section.remove_prefix(sizeof(Record));
    if (record->format != kSized) continue;
    if (record->value > section.size()) break;
    if (record->attribute == attribute) payloads.push_back(section.substr(0, record->value));
    section.remove_prefix(record->value);
  }
  return payloads;
}

}  // namespace

absl::flat_hash_map<uint32_t, SymbolInfo> ReadSymbolInfo(std::string_view section) {
  struct Entry {
    uint32_t symbol;
    uint32_t value;
  };
  constexpr uint32_t kUnbounded = 0xffffffff;  // The stack of a recursive function.
  absl::flat_hash_map<uint32_t, SymbolInfo> symbols;
  for (const uint8_t attribute : {kRegisterCount, kFrameSize, kStackSize}) {
    for (const std::string_view payload : Payloads(section, attribute)) {
      const auto entry = ReadAt<Entry>(payload, 0);
      if (!entry || entry->value == kUnbounded) continue;
      SymbolInfo& info = symbols[entry->symbol];
      if (attribute == kRegisterCount) {
        info.registers = entry->value;
      } else {
        info.stack_bytes = std::max(info.stack_bytes, entry->value);
      }
    }
  }
  return symbols;
}

std::vector<uint32_t> ReadSpillPcs(std::string_view section) {
  struct Annotation {
    uint32_t kind;
    uint32_t pc;
  };
  constexpr uint32_t kSpillOrRefill = 1;
  std::vector<uint32_t> pcs;
  for (const std::string_view payload : Payloads(section, kAnnotations)) {
    for (size_t at = 0; const auto note = ReadAt<Annotation>(payload, at); at += sizeof(*note)) {
      if (note->kind != kSpillOrRefill) break;  // Other kinds may be of another size.
      pcs.push_back(note->pc);
    }
  }
  std::sort(pcs.begin(), pcs.end());
  return pcs;
}

std::vector<Jump> ReadIndirectJumps(std::string_view section) {
  struct Branch {
    uint32_t pc;
    uint32_t unused;
    uint32_t targets;
  };
  std::vector<Jump> jumps;
  for (const std::string_view payload : Payloads(section, kIndirectBranchTargets)) {
    for (size_t at = 0; const auto branch = ReadAt<Branch>(payload, at);) {
      at += sizeof(Branch);
      for (uint32_t i = 0; i < branch->targets; ++i, at += sizeof(uint32_t)) {
        const auto target = ReadAt<uint32_t>(payload, at);
        if (!target) break;
        jumps.push_back({branch->pc, *target});
      }
    }
  }
  return jumps;
}

std::vector<Parameter> ReadParameters(std::string_view section) {
  struct Entry {
    uint32_t unused;
    uint16_t ordinal;
    uint16_t offset;
    uint32_t size_and_flags;
  };
  std::map<uint16_t, Parameter> by_ordinal;
  for (const uint8_t attribute : {kParameter, kLargeParameter}) {
    for (const std::string_view payload : Payloads(section, attribute)) {
      const auto entry = ReadAt<Entry>(payload, 0);
      if (!entry) continue;
      const uint32_t bits = entry->size_and_flags;
      by_ordinal[entry->ordinal] = {entry->offset,
                                    attribute == kParameter ? bits >> 18 : bits & 0xffff};
    }
  }
  std::vector<Parameter> parameters;
  for (const auto& [ordinal, parameter] : by_ordinal) parameters.push_back(parameter);
  return parameters;
}

std::optional<uint32_t> ReadArgumentsOffset(std::string_view section) {
  for (const std::string_view payload : Payloads(section, kParameterBank)) {
    if (const auto offset = ReadAt<uint16_t>(payload, sizeof(uint32_t))) return *offset;
  }
  return std::nullopt;
}

}  // namespace warpline::symbolize
