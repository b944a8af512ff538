#include "emulate/decode/fields.h"

namespace warpline::emulate {
namespace {

int64_t TargetOf(const Fields& f) {
  const int64_t words = f.SignedAt(34, 48);
  return 4 * (f.sm_version() >= 90 ? words * 256 + static_cast<int64_t>(f.At(16, 8)) : words);
}

Operand BarrierAt(const Fields& f, uint32_t first) {
  return Fields::InRegister(kFirstBarrier + f.At(first, 4));
}

void DecodeBranch(const Fields& f, Instruction& out) {
  out.op = Op::kBranch;
  out.target = TargetOf(f);
  const uint32_t kind = f.At(32, 2);
  if (f.form() == 2) out.predicates[1] = {f.PredicateSlot(24, true), f.Bit(27)};
  if (kind == 1 && f.Bit(84)) out.mode = kIfAnyLane;
  if (kind < 2) return;
  out.mode = kind == 2 ? kIfDiverged : kIfConverged;
  out.sources[0] = Fields::Immediate(UINT32_MAX);
  if (f.form() == 4 && f.Bit(91)) {
    out.sources[0] = Fields::InRegister(f.UniformSlot(24));
    out.sources[0].negated = f.Bit(f.sm_version() >= 100 ? 82 : 30);
  }
}

}  // namespace

bool DecodeControl(const Fields& f, uint32_t opcode, Instruction& out) {
  switch (opcode) {
    case 0x141:  // BSYNC
    case 0x142:  // BREAK
      out.op = opcode == 0x141 ? Op::kConverge : Op::kBreak;
      out.sources[0] = BarrierAt(f, 16);
      break;
    case 0x145:  // BSSY
      out.op = Op::kBeginDivergence;
      out.result = BarrierAt(f, 16);
      break;
    case 0x143:  // CALL.ABS
    case 0x144:  // CALL.REL
      out.op = Op::kCall;
      // Without a source, the target of an absolute call is in a relocation.
      out.mode = opcode == 0x144 ? kRelativeCall : kAbsoluteCall;
      if (opcode == 0x144) out.target = TargetOf(f);
      if (f.form() == 1) out.sources[0] = f.Register(24, 2);
      if (f.form() != 1 && (f.form() != 4 || f.Bit(91))) out.sources[0] = f.Constant(2);
      break;
    case 0x147:  // BRA
      DecodeBranch(f, out);
      break;
    case 0x148:  // WARPSYNC
      out.op = Op::kWarpSync;
      if (f.At(85, 2) != 0) out.mode = kPartByMask;  // EXCLUSIVE or COLLECTIVE.
      if (f.sm_version() < 90) {
        out.sources[0] = f.Middle();
      } else {
        out.sources[0] = f.form() == 1 ? f.Register(24) : Fields::Immediate(UINT32_MAX);
      }
      break;
    case 0x149:  // BRX
    case 0x158:  // BRXU
      out.op = Op::kIndirectBranch;
      out.sources[0] = Fields::InRegister(opcode == 0x149 ? f.VectorSlot(24) : f.UniformSlot(24));
      out.target = TargetOf(f);
      break;
    case 0x14d:  // EXIT
      out.op = Op::kExit;
      break;
    case 0x150:  // RET
      out.op = Op::kReturn;
      break;
    case 0x155:  // BMOV from a barrier, or from state that is not emulated
      out.op = f.Bit(28) ? Op::kOpaque : Op::kMove;
      out.result = f.Result();
      out.sources[0] = BarrierAt(f, 24);
      return true;
    case 0x156:  // BMOV to one
      out.op = f.Bit(28) ? Op::kNop : Op::kMove;
      if (!f.Bit(28)) out.result = BarrierAt(f, 24);
      out.sources[0] = f.Middle();
      return true;
    case 0x15c:  // BPT
      out.op = Op::kTrap;
      return true;
    case 0x11d:  // BAR, of the whole block if it names no number of threads and waits
      out.op = f.form() == 5 && f.At(42, 12) == 0 && f.At(77, 2) != 1 ? Op::kBarrier
                                                                      : Op::kPartialBarrier;
      out.mode = kNamedBarrier;
      return true;
    case 0x1a7:  // SYNCS: a wait for an mbarrier gives a predicate, and an arrival gives its state
      out.op = Op::kPartialBarrier;
      if (f.form() == 2) out.predicate_results[0] = f.PredicateSlot(81);
      if (f.form() != 2) out.result = f.Result(2);
      return true;
    case 0x1b2:  // SYNCS.EXCH
      out.op = Op::kPartialBarrier;
      out.result = f.Result(2);
      return true;
    case 0x1b1:  // SYNCS.CCTL
    case 0x1bd:  // STAS, a store to another block that signals an mbarrier
    case 0x1c7:  // UCGABAR
      out.op = Op::kPartialBarrier;
      out.mode = opcode == 0x1b1 ? kMemoryBarrier : kClusterBarrier;
      return true;
    default:
      return false;
  }
  out.predicates[0] = f.PredicateAt(87);
  return true;
}

bool DecodeAcrossLanes(const Fields& f, uint32_t opcode, Instruction& out) {
  const Operand uniform_result = Fields::InRegister(f.UniformSlot(16));
  switch (opcode) {
    case 0x006:  // VOTE
    case 0x086:  // VOTEU
      out.op = Op::kVote;
      out.mode = f.At(72, 2);
      out.result = opcode == 0x006 ? f.Result() : uniform_result;
      out.predicate_results[0] = f.PredicateSlot(81, opcode == 0x086);
      out.predicates[0] = f.PredicateAt(87);
      break;
    case 0x02f:  // ELECT
      out.op = f.Bit(91) ? Op::kOpaque : Op::kElect;
      out.result = uniform_result;
      out.predicate_results[0] = f.PredicateSlot(81);
      out.predicates[0] = f.PredicateAt(87);
      break;
    case 0x0ca:  // R2UR
    case 0x1c2:
      out.op = Op::kToUniform;
      out.result = uniform_result;
      out.predicate_results[0] = f.PredicateSlot(81);
      out.sources[0] = f.First();
      break;
    case 0x0cc:  // CREDUX
      out.op = f.At(74, 4) == 0 && !f.Bit(78) ? Op::kReduce : Op::kOpaque;
      out.mode = f.Bit(79) ? kReduceMin : kReduceMax;
      [[fallthrough]];
    case 0x1c4:  // REDUX
      if (opcode == 0x1c4) {
        out.op = f.At(78, 3) <= kReduceMax ? Op::kReduce : Op::kOpaque;
        out.mode = f.At(78, 3);
      }
      out.type = f.Bit(73) ? Type::kS32 : Type::kU32;
      out.result = uniform_result;
      out.sources[0] = f.First();
      break;
    case 0x11c:  // B2R, the result of a barrier that reduces
      out.op = Op::kOpaque;
      out.result = f.Result();
      out.predicate_results[0] = f.PredicateSlot(81);
      break;
    case 0x189:  // SHFL
      out.op = Op::kShuffle;
      out.mode = f.At(58, 2);
      out.result = f.Result();
      out.predicate_results[0] = f.PredicateSlot(81);
      out.sources = {f.First(), f.form() >= 4 ? Fields::Immediate(f.At(53, 5)) : f.Register(32),
                     f.form() == 2 || f.form() == 7 ? Fields::Immediate(f.At(40, 13)) : f.Last()};
      break;
    case 0x1a1:  // MATCH
      out.op = Op::kMatch;
      out.mode = f.Bit(79) ? kVoteAny : kVoteAll;
      out.result = f.Result();
      if (out.mode == kVoteAll) out.predicate_results[0] = f.PredicateSlot(81);
      out.sources[0] = f.First(Fields::kPlain, f.Bit(73) ? 2 : 1);
      break;
    case 0x1c8:  // USETMAXREG, which is taken to get its registers at the first try
      out.op = Op::kPredicateLogic;
      out.mode = 0xff;
      if (f.At(72, 2) == 2) out.predicate_results[0] = f.PredicateSlot(81);
      break;
    default:
      return false;
  }
  return true;
}

}  // namespace warpline::emulate
