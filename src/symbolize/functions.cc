#include "symbolize/functions.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "symbolize/nv_info.h"

namespace warpline::symbolize {
namespace {

bool IsHelperName(std::string_view name) { return name.starts_with("__cuda_"); }

// Symbols inside a kernel are named `$kernel$function` or `$__internal_N_$helper`.
Subroutine ToSubroutine(const Symbol& symbol) {
  std::string_view name = symbol.name;
  if (name.starts_with('$')) name.remove_prefix(name.find('$', 1) + 1);
  return {.name = std::string(name),
          .is_helper = symbol.name.starts_with("$__internal_") || IsHelperName(name),
          .begin = static_cast<uint32_t>(symbol.value),
          .end = static_cast<uint32_t>(symbol.value + symbol.size)};
}

template <typename T>
void SortUnique(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

class FunctionReader {
 public:
  explicit FunctionReader(const ElfFile& elf) : elf_(elf), by_section_(elf.sections.size()) {}

  absl::StatusOr<FunctionTable> Read() && {
    AddFunctions();
    AddSymbols();
    AddOwnedSections();
    if (absl::Status status = AddCallGraph(); !status.ok()) return status;
    for (Function& function : table_.functions) {
      SortUnique(function.callees);
      std::stable_sort(function.subroutines.begin(), function.subroutines.end(),
                       [](const Subroutine& a, const Subroutine& b) { return a.begin < b.begin; });
    }
    return std::move(table_);
  }

 private:
  std::optional<uint32_t> InSection(uint32_t section) const {
    return section < by_section_.size() ? by_section_[section] : std::nullopt;
  }

  std::optional<uint32_t> OfSymbol(uint32_t index) const {
    if (index >= elf_.symbols.size() || !elf_.symbols[index].is_function) return std::nullopt;
    return InSection(elf_.symbols[index].section);
  }

  void AddFunctions() {
    for (uint32_t i = 1; i < elf_.sections.size(); ++i) {
      const Section& section = elf_.sections[i];
      if (!section.is_code()) continue;
      by_section_[i] = table_.functions.size();
      const std::string_view name = section.name.substr(std::string_view(".text.").size());
      const size_t bytes = section.data.size() / kInstructionBytes * kInstructionBytes;
      table_.functions.push_back({.name = std::string(name),
                                  .is_helper = IsHelperName(name),
                                  .code = section.data.substr(0, bytes)});
      table_.details.push_back({.section = i});
    }
  }

  void AddSymbols() {
    const Section* section = elf_.Find(".nv.info");
    const auto infos = ReadSymbolInfo(section ? section->data : "");
    for (uint32_t i = 0; i < elf_.symbols.size(); ++i) {
      const auto index = OfSymbol(i);
      if (!index) continue;
      const Symbol& symbol = elf_.symbols[i];
      Function& function = table_.functions[*index];
      if (symbol.value != 0) {
        if (symbol.value < kMaxCubinBytes && symbol.size < kMaxCubinBytes) {
          function.subroutines.push_back(ToSubroutine(symbol));
        }
        continue;
      }
      function.is_kernel |= symbol.is_kernel;
      if (const auto info = infos.find(i); info != infos.end() && info->second.registers) {
        function.resources = Resources{.registers = *info->second.registers,
                                       .local_bytes = info->second.stack_bytes};
      }
    }
  }

  // A section that belongs to a function has the index of its code in `sh_info`.
  void AddOwnedSections() {
    for (const Section& section : elf_.sections) {
      const auto index = InSection(section.header.sh_info);
      if (!index) continue;
      Function& function = table_.functions[*index];
      if (section.name.starts_with(".nv.info.")) {
        table_.details[*index].info = section.data;
        function.spill_pcs = ReadSpillPcs(section.data);
      } else if (section.name.starts_with(".nv.shared.") && function.resources) {
        function.resources->static_shared_bytes = OwnSharedBytes(section.header.sh_size);
      } else if (section.is_relocations()) {
        AddReferences(*index, section);
      }
    }
  }

  uint32_t OwnSharedBytes(uint64_t section_bytes) const {
    constexpr uint64_t kReserved = 1024;  // The system's, which linking adds from sm_90.
    const bool includes_reserved =
        elf_.sm_version() >= 90 && elf_.header.e_type != ET_REL && section_bytes >= kReserved;
    return static_cast<uint32_t>(section_bytes - (includes_reserved ? kReserved : 0));
  }

  void AddReferences(uint32_t caller, const Section& relocations) {
    for (const Relocation& relocation : elf_.Relocations(relocations)) {
      const auto callee = OfSymbol(relocation.symbol);
      if (!callee) continue;
      table_.details[caller].references[relocation.offset] = *callee;
      AddCall(caller, *callee);
    }
  }

  // A function refers to itself for return addresses, and to a kernel only to launch it.
  void AddCall(uint32_t caller, uint32_t callee) {
    if (caller == callee || table_.functions[callee].is_kernel) return;
    table_.functions[caller].callees.push_back(callee);
  }

  // `.nv.callgraph` is lists of pairs, each list opened by a pair of 0 and its kind.
  absl::Status AddCallGraph() {
    struct Pair {
      uint32_t symbol;
      int32_t other;
    };
    enum Kind : int32_t { kCalls = -1, kAddressTaken = -2, kCallsIndirectly = -3 };
    const Section* graph = elf_.Find(".nv.callgraph");
    if (!graph) return absl::OkStatus();
    std::vector<uint32_t> indirect_callers, indirect_callees;
    int32_t kind = 0;
    for (size_t at = 0; const auto pair = ReadAt<Pair>(graph->data, at); at += sizeof(Pair)) {
      if (pair->symbol == 0) kind = pair->other;
      const auto function = OfSymbol(pair->symbol);
      if (!function) continue;
      if (kind == kAddressTaken) indirect_callees.push_back(*function);
      if (kind == kCallsIndirectly) indirect_callers.push_back(*function);
      if (const auto callee = OfSymbol(pair->other); callee && kind == kCalls) {
        AddCall(*function, *callee);
      }
    }
    SortUnique(indirect_callers);
    SortUnique(indirect_callees);
    if (indirect_callers.size() * indirect_callees.size() > kMaxIndirectCalls) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the cubin has more than ", kMaxIndirectCalls, " possible calls through pointers"));
    }
    for (const uint32_t caller : indirect_callers) {
      for (const uint32_t callee : indirect_callees) AddCall(caller, callee);
    }
    return absl::OkStatus();
  }

  const ElfFile& elf_;
  std::vector<std::optional<uint32_t>> by_section_;
  FunctionTable table_;
};

}  // namespace

absl::StatusOr<FunctionTable> ReadFunctions(const ElfFile& elf) {
  return FunctionReader(elf).Read();
}

}  // namespace warpline::symbolize
