#include "symbolize/kernel_image.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "symbolize/elf_file.h"
#include "symbolize/functions.h"

namespace warpline::symbolize {
namespace {

using Reference = KernelImage::Reference;

Reference::Part PartOf(uint32_t relocation_type) {
  switch (relocation_type) {
    case 0x02:  // 64 bits of data.
    case 0x3a:  // The target of a call, before sm_90 and from then on.
    case 0x4b:
      return Reference::Part::kWhole;
    case 0x38:
      return Reference::Part::kLowWord;
    case 0x39:
      return Reference::Part::kHighWord;
    default:
      return Reference::Part::kUnknown;
  }
}

class ImageReader {
 public:
  ImageReader(const ElfFile& elf, const FunctionTable& table) : elf_(elf), table_(table) {}

  absl::StatusOr<KernelImage> Read(uint32_t kernel) && {
    const FunctionDetail& detail = table_.details[kernel];
    image_.sm_version = elf_.sm_version();
    image_.parameters = ReadParameters(detail.info);
    image_.arguments_offset = ReadArgumentsOffset(detail.info).value_or(0);
    if (absl::Status status = AddFunctions(kernel); !status.ok()) return status;
    for (uint32_t i = 0; i < elf_.sections.size(); ++i) {
      const Section& section = elf_.sections[i];
      if (section.is_relocations()) {
        AddRelocations(section);
      } else if (section.name == ".nv.constant3") {
        image_.literals[3] = section.data;
        AddConstantVariables(i);
      } else if (section.name == ".nv.constant2" || (section.name.starts_with(".nv.constant2.") &&
                                                     section.header.sh_info == detail.section)) {
        image_.literals[2] = section.data;
      }
    }
    return std::move(image_);
  }

 private:
  absl::Status AddFunctions(uint32_t kernel) {
    std::vector<uint32_t> order{kernel};
    function_in_section_[table_.details[kernel].section] = 0;
    uint64_t bytes = 0;
    for (size_t next = 0; next < order.size(); ++next) {
      const Function& function = table_.functions[order[next]];
      bytes += function.code.size();
      if (bytes > kMaxKernelImageBytes) {
        return absl::ResourceExhaustedError(absl::StrCat(
            "the kernel's code is larger than the limit of ", kMaxKernelImageBytes >> 20, " MiB"));
      }
      image_.functions.push_back(
          {.name = function.name,
           .bytes = std::string(function.code),
           .subroutines = function.subroutines,
           .indirect_jumps = ReadIndirectJumps(table_.details[order[next]].info)});
      for (const uint32_t callee : function.callees) {
        if (function_in_section_.try_emplace(table_.details[callee].section, order.size()).second) {
          order.push_back(callee);
        }
      }
    }
    return absl::OkStatus();
  }

  void AddConstantVariables(uint32_t section) {
    for (const Symbol& symbol : elf_.symbols) {
      // The linker puts the compiler's own constants in this bank too.
      if (symbol.section != section || symbol.size == 0 || symbol.name.starts_with("__ocg_")) {
        continue;
      }
      image_.variables.push_back(
          {std::string(symbol.name), symbol.size, static_cast<uint32_t>(symbol.value)});
    }
  }

  void AddRelocations(const Section& section) {
    const uint32_t target = section.header.sh_info;
    std::map<uint32_t, Reference>* references = nullptr;
    if (const auto code = function_in_section_.find(target); code != function_in_section_.end()) {
      references = &image_.functions[code->second].references;
    } else if (target < elf_.sections.size() && elf_.sections[target].name == ".nv.constant4") {
      references = &image_.addresses;
    } else {
      return;
    }
    for (const Relocation& relocation : elf_.Relocations(section)) {
      (*references)[relocation.offset] = Resolve(relocation);
    }
  }

  Reference Resolve(const Relocation& relocation) {
    const Symbol& symbol = elf_.symbols[relocation.symbol];
    Reference reference{.part = PartOf(relocation.type),
                        .addend = relocation.addend.value_or(0),
                        .aborts = symbol.name == "__assertfail"};
    if (const auto code = function_in_section_.find(symbol.section);
        code != function_in_section_.end()) {
      reference.function = code->second;
      reference.addend += static_cast<int64_t>(symbol.value);
    } else if (elf_.sections[symbol.section].name.starts_with(".nv.global")) {
      const auto [entry, is_new] =
          variable_of_symbol_.try_emplace(relocation.symbol, image_.variables.size());
      if (is_new) image_.variables.push_back({std::string(symbol.name), symbol.size});
      reference.variable = entry->second;
    }
    return reference;
  }

  const ElfFile& elf_;
  const FunctionTable& table_;
  KernelImage image_;
  absl::flat_hash_map<uint32_t, uint32_t> function_in_section_;
  absl::flat_hash_map<uint32_t, uint32_t> variable_of_symbol_;
};

}  // namespace

absl::StatusOr<KernelImage> ReadKernelImage(std::string_view cubin, std::string_view kernel) {
  const absl::StatusOr<ElfFile> elf = ElfFile::Parse(cubin);
  if (!elf.ok()) return elf.status();
  const absl::StatusOr<FunctionTable> table = ReadFunctions(*elf);
  if (!table.ok()) return table.status();
  const auto found = std::ranges::find_if(table->functions, [&](const Function& function) {
    return function.is_kernel && function.name == kernel && !function.code.empty();
  });
  if (found == table->functions.end()) {
    return absl::NotFoundError(absl::StrCat("the cubin has no kernel ", std::string(kernel)));
  }
  return ImageReader(*elf, *table).Read(found - table->functions.begin());
}

}  // namespace warpline::symbolize
