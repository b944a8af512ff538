#include "emulate/analyze/link.h"

#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "emulate/analyze/program.h"
#include "emulate/decode/decode.h"

namespace warpline::emulate {
namespace {

using symbolize::KernelImage;
using symbolize::kInstructionBytes;

bool IsSlowPath(const std::string& name) {
  return name.starts_with("__") &&
         (absl::StrContains(name, "slowpath") || absl::StrContains(name, "mediumpath") ||
          absl::StrContains(name, "div_rn_f64_full"));
}

class Linker {
 public:
  explicit Linker(const KernelImage& image) : image_(image) {}

  LinkedCode Link() && {
    size_t total = 0;
    for (const KernelImage::Code& code : image_.functions) {
      out_.function_begins.push_back(total);
      if (total > 0 && !code.bytes.empty()) out_.routines[total] = IsSlowPath(code.name);
      total += code.bytes.size() / kInstructionBytes;
    }
    out_.instructions.reserve(total);
    for (uint32_t function = 0; function < image_.functions.size(); ++function) Add(function);
    return std::move(out_);
  }

 private:
  int64_t IndexOf(uint32_t function, int64_t pc) const {
    const auto bytes = static_cast<int64_t>(image_.functions[function].bytes.size());
    if (pc < 0 || pc > bytes - kInstructionBytes || pc % kInstructionBytes != 0) {
      return kUnknownTarget;
    }
    return out_.function_begins[function] + pc / kInstructionBytes;
  }

  void Add(uint32_t function) {
    const KernelImage::Code& code = image_.functions[function];
    for (const symbolize::Subroutine& subroutine : code.subroutines) {
      const int64_t index = IndexOf(function, subroutine.begin);
      if (index >= 0) out_.routines[index] = IsSlowPath(subroutine.name);
    }
    for (const symbolize::Jump& jump : code.indirect_jumps) {
      const int64_t from = IndexOf(function, jump.from);
      const int64_t to = IndexOf(function, jump.to);
      if (from >= 0 && to >= 0) out_.indirect_targets.emplace(from, to);
    }
    for (uint32_t pc = 0; pc + kInstructionBytes <= code.bytes.size(); pc += kInstructionBytes) {
      Instruction instruction = Decode(image_.sm_version, code.bytes, pc / kInstructionBytes);
      const auto found = code.references.find(pc);
      const KernelImage::Reference* reference =
          found != code.references.end() ? &found->second : nullptr;
      const int64_t target_pc = pc + kInstructionBytes + instruction.target;
      if (instruction.op == Op::kCall) {
        ResolveCall(function, target_pc, reference, instruction);
      } else if (instruction.op == Op::kBranch) {
        instruction.target = IndexOf(function, target_pc);
        if (instruction.target < 0) instruction.op = Op::kUnknownControl;
      } else if (instruction.op == Op::kIndirectBranch) {
        instruction.target =
            int64_t{out_.function_begins[function]} * kInstructionBytes + target_pc;
      } else if (reference != nullptr) {
        Relocate(*reference, instruction);
      }
      out_.instructions.push_back(instruction);
    }
  }

  void ResolveCall(uint32_t function, int64_t target_pc, const KernelImage::Reference* reference,
                   Instruction& call) const {
    const Operand pointer = std::exchange(call.sources[0], {});
    if (pointer.kind == Operand::Kind::kNone && call.mode == kRelativeCall) {
      call.target = IndexOf(function, target_pc);
      // ptxas also leaves loops by a call that never returns.
      if (call.target >= 0 && !out_.routines.contains(call.target)) {
        call.op = Op::kBranch;
        call.mode = kEachLane;
      }
      return;
    }
    if (pointer.kind == Operand::Kind::kRegister) reference = FixedAddressIn(pointer.slot);
    if (reference == nullptr) {
      call.target = kUnknownTarget;
    } else if (reference->aborts) {
      call.op = Op::kTrap;
    } else {
      call.target =
          reference->function ? IndexOf(*reference->function, reference->addend) : kExternalTarget;
    }
  }

  // The last instruction before `end` that writes `slot`, if no branch lies between them.
  std::optional<size_t> Writer(Slot slot, size_t end) const {
    constexpr size_t kFurthest = 64;
    for (size_t i = end; i-- > 0 && end - i < kFurthest && !out_.instructions[i].is_control();) {
      bool writes = false;
      ForEachResult(out_.instructions[i], [&](Slot each) { writes |= each == slot; });
      if (writes) return i;
    }
    return std::nullopt;
  }

  // The driver's functions are called through an address in bank 4, which is loaded just before.
  const KernelImage::Reference* FixedAddressIn(Slot slot) const {
    uint64_t offset = 0;
    bool loaded = false;
    for (std::optional<size_t> at = out_.instructions.size(); slot != kZero;) {
      at = Writer(slot, *at);
      if (!at) return nullptr;
      const Instruction& writer = out_.instructions[*at];
      const bool moves_third = writer.op == Op::kMultiplyAdd && writer.sources[0].slot == kZero;
      if (writer.op != Op::kMove && !moves_third) return nullptr;
      const Operand& source = writer.sources[moves_third ? 2 : 0];
      if (source.kind == Operand::Kind::kConstant) {
        if (source.bank != 4 || std::exchange(loaded, true)) return nullptr;
      }
      offset += source.value;
      slot = source.slot;
    }
    const auto found = image_.addresses.find(offset);
    return loaded && found != image_.addresses.end() ? &found->second : nullptr;
  }

  static void Relocate(const KernelImage::Reference& reference, Instruction& instruction) {
    using Part = KernelImage::Reference::Part;
    const bool is_word = reference.part == Part::kLowWord || reference.part == Part::kHighWord;
    const bool known = reference.variable && is_word && reference.addend == 0;
    // In code that is not yet linked, the offset of a shared variable is still to be filled in.
    if (instruction.accesses_memory()) instruction.address.is_relocated = true;
    for (Operand& source : instruction.sources) {
      if (source.kind != Operand::Kind::kImmediate && source.kind != Operand::Kind::kConstant) {
        continue;
      }
      source.kind = Operand::Kind::kConstant;
      source.bank = known ? kVariableAddressBank : UINT8_MAX;
      source.value = 8 * uint64_t{reference.variable.value_or(0)} +
                     (reference.part == Part::kHighWord ? 4 : 0);
    }
  }

  const KernelImage& image_;
  LinkedCode out_;
};

}  // namespace

LinkedCode Link(const KernelImage& image) { return Linker(image).Link(); }

}  // namespace warpline::emulate
