#include "symbolize/decode.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "symbolize/flow_graph.h"
#include "symbolize/instruction.h"
#include "symbolize/opcodes.h"

namespace warpline::symbolize {
namespace {

class DecodedCode final : public Code {
 public:
  DecodedCode(uint32_t sm_version, const Function& function, const FunctionDetail& detail)
      : code_(function.code), graph_(sm_version, function, ReadIndirectJumps(detail.info)) {
    instructions_.reserve(code_.size() / kInstructionBytes);
    for (uint32_t pc = 0; pc < code_.size(); pc += kInstructionBytes) {
      const Opcode opcode = LookUpOpcode(sm_version, Raw(pc / kInstructionBytes));
      DecodedInstruction& decoded =
          instructions_.emplace_back(DecodedInstruction{opcode.mnemonic, opcode.operation});
      if (opcode.operation != Operation::kCall) continue;
      if (const auto callee = detail.references.find(pc); callee != detail.references.end()) {
        decoded.called_function = callee->second;
      } else if (const auto target = DirectTarget(sm_version, function, pc)) {
        // ptxas also leaves loops by a CALL that never returns.
        const Subroutine* subroutine = FindSubroutine(function, *target);
        if (subroutine && subroutine->begin == *target) decoded.called_pc = target;
      }
    }
  }

  std::span<const DecodedInstruction> instructions() const override { return instructions_; }

  std::vector<uint32_t> Producers(uint32_t pc) const override {
    if (pc >= code_.size()) return {};
    const uint32_t waiter = pc / kInstructionBytes;
    const RawInstruction instruction = Raw(waiter);
    std::vector<uint32_t> setters;
    for (uint32_t scoreboard = 0; scoreboard < kScoreboards; ++scoreboard) {
      if (instruction.drains(scoreboard)) {
        AddAllSetters(waiter, scoreboard, setters);
      } else if (instruction.counts(scoreboard)) {
        AddOlderSetter(waiter, scoreboard, instruction.pending_allowed(), setters);
      }
    }
    std::vector<uint32_t> pcs;
    for (const uint32_t setter : setters) {
      if (Raw(setter).opcode() != RawInstruction::kLdgDepbar || !AddCommittedCopies(setter, pcs)) {
        pcs.push_back(setter * kInstructionBytes);
      }
    }
    std::sort(pcs.begin(), pcs.end());
    pcs.erase(std::unique(pcs.begin(), pcs.end()), pcs.end());
    return pcs;
  }

 private:
  RawInstruction Raw(uint32_t index) const { return {code_, index}; }

  // Follows every path that leads to `from`, nearest instructions first. A path carries a count,
  // from 0, which `visit(index, count)` may change; it ends where that returns false.
  template <typename Visit>
  void WalkBack(uint32_t from, Visit visit) const {
    using Step = std::pair<uint32_t, uint32_t>;
    absl::InlinedVector<Step, 64> steps = {{from, 0}};
    absl::flat_hash_set<Step> seen;
    for (size_t next = 0; next < steps.size(); ++next) {
      auto [node, count] = steps[next];
      if (next > 0 && node < instructions_.size() && !visit(node, count)) continue;
      for (const uint32_t before : graph_.Predecessors(node)) {
        if (steps.size() >= kMaxProducerDistance) break;
        // Paths can meet only at a branch, so other steps need not be remembered.
        const bool straight = before + 1 == node && before < instructions_.size() &&
                              !IsFork(instructions_[before].operation);
        if (straight || seen.insert({before, count}).second) steps.push_back({before, count});
      }
    }
  }

  static bool IsFork(Operation operation) {
    return operation == Operation::kBranch || operation == Operation::kCall;
  }

  // A scoreboard is a counter, so all who set it since it was last drained are waited for.
  void AddAllSetters(uint32_t waiter, uint32_t scoreboard, std::vector<uint32_t>& setters) const {
    WalkBack(waiter, [&](uint32_t index, uint32_t&) {
      if (Raw(index).sets(scoreboard)) setters.push_back(index);
      return !Raw(index).drains(scoreboard);
    });
  }

  // Setters that are counted finish in order: the one waited for is that before the `newer` last.
  void AddOlderSetter(uint32_t waiter, uint32_t scoreboard, uint32_t newer,
                      std::vector<uint32_t>& setters) const {
    WalkBack(waiter, [&](uint32_t index, uint32_t& passed) {
      if (Raw(index).sets(scoreboard) && passed++ == newer) {
        setters.push_back(index);
        return false;
      }
      return !Raw(index).drains(scoreboard);
    });
  }

  // LDGDEPBAR (cp.async.commit_group) holds a scoreboard for the copies since the one before it.
  bool AddCommittedCopies(uint32_t commit, std::vector<uint32_t>& pcs) const {
    const size_t before = pcs.size();
    WalkBack(commit, [&](uint32_t index, uint32_t&) {
      if (instructions_[index].opcode == "LDGSTS") pcs.push_back(index * kInstructionBytes);
      return Raw(index).opcode() != RawInstruction::kLdgDepbar;
    });
    return pcs.size() > before;
  }

  std::string_view code_;
  FlowGraph graph_;
  std::vector<DecodedInstruction> instructions_;
};

}  // namespace

std::unique_ptr<Code> DecodeFunction(uint32_t sm_version, const Function& function,
                                     const FunctionDetail& detail) {
  if (!IsKnownEncoding(sm_version) || function.code.empty()) return nullptr;
  return std::make_unique<DecodedCode>(sm_version, function, detail);
}

}  // namespace warpline::symbolize
