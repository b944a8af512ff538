#include "emulate/decode/fields.h"

namespace warpline::emulate {
namespace {

constexpr auto kNegate = Fields::kNegate;

Type IntegerType(bool is_signed, bool is_long = false) {
  if (is_long) return is_signed ? Type::kS64 : Type::kU64;
  return is_signed ? Type::kS32 : Type::kU32;
}

void Assign(Instruction& out, Op op, Operand result, Operand a, Operand b = {}, Operand c = {}) {
  out.op = op;
  out.result = result;
  out.sources = {a, b, c};
}

void DecodeMove(const Fields& f, Instruction& out) {
  const bool is_long = f.sm_version() >= 100 && (f.form() == 2 || f.Bit(80));
  const uint32_t words = is_long ? 2 : 1;
  Assign(out, Op::kMove, f.Result(words),
         f.form() == 2 ? Fields::Immediate(f.At(24, 64), words) : f.Middle(Fields::kPlain, words));
  // A move can be limited to some lanes of each four.
  if (!f.uniform() && f.form() != 2 && f.At(72, 4) != 0xf) out.op = Op::kOpaque;
}

void DecodeSelect(const Fields& f, Instruction& out) {
  const bool is_long =
      f.sm_version() >= 100 && (f.form() == 2 || f.form() == (f.uniform() ? 6 : 3));
  out.predicates[0] = f.PredicateAt(87);
  if (!is_long) return Assign(out, Op::kSelect, f.Result(), f.First(), f.Middle());
  Assign(out, Op::kSelect, f.Result(2), f.First(Fields::kPlain, 2),
         f.form() == 2 ? Fields::Immediate(f.SignedAt(32, 33), 2) : f.Register(32, 2));
}

void DecodeAdd(const Fields& f, uint32_t words, bool three, Instruction& out) {
  Assign(out, Op::kAdd, f.Result(words), f.First(kNegate, words), f.Middle(kNegate, words));
  out.extended = f.Bit(74);
  out.predicate_results[0] = f.PredicateSlot(81);
  if (out.extended) out.predicates = {f.PredicateAt(87), Predicate{.negated = true}};
  if (!three) return;
  out.sources[2] = f.Last(kNegate, words);
  out.predicate_results[1] = f.PredicateSlot(84);
  if (out.extended) out.predicates[1] = f.PredicateAt(77);
}

void DecodeMultiplyAdd(const Fields& f, uint32_t opcode, Instruction& out) {
  Assign(out, Op::kMultiplyAdd, f.Result(opcode == 0x025 ? 2 : 1), f.First(), f.Second(),
         f.Third(kNegate, opcode == 0x024 ? 1 : 2));
  out.type = IntegerType(f.Bit(73));
  out.high = opcode == 0x027;
  out.extended = f.Bit(74);
  if (opcode != 0x024) out.predicate_results[0] = f.PredicateSlot(81);
  if (out.extended) out.predicates[0] = f.PredicateAt(87);
}

void DecodeShiftAdd(const Fields& f, Instruction& out) {
  Assign(out, Op::kShiftAdd, f.Result(), f.First(kNegate), f.Second(kNegate));
  out.type = IntegerType(f.Bit(73));  // If signed, the upper word is a's sign.
  out.extended = f.Bit(74);
  out.mode = f.At(75, 5);
  out.high = f.Bit(80);
  if (out.high && !f.Bit(73)) out.sources[2] = f.Third();
  // The bit that would negate the last place is part of the shift.
  if (f.middle_is_third()) out.sources[1].negated = false;
  out.predicate_results[0] = f.PredicateSlot(81);
  if (out.extended) out.predicates[0] = f.PredicateAt(87);
}

void DecodeCompare(const Fields& f, Instruction& out) {
  const bool is_long = f.sm_version() >= 100 && f.Bit(80);
  const uint32_t words = is_long ? 2 : 1;
  Assign(out, Op::kCompare, {}, f.First(Fields::kPlain, words), f.Middle(Fields::kPlain, words));
  out.extended = f.Bit(72);
  out.type = IntegerType(f.Bit(73), is_long);
  out.mode2 = f.At(74, 2);
  out.mode = f.At(76, 3);
  out.predicate_results = {f.PredicateSlot(81), f.PredicateSlot(84)};
  out.predicates[0] = f.PredicateAt(87);
  if (out.extended) out.predicates[1] = f.PredicateAt(68);
}

void DecodeOldMinMax(const Fields& f, Instruction& out) {
  const bool is_new = f.sm_version() >= 100;
  const uint32_t words = is_new && f.Bit(74) ? 2 : 1;
  Assign(out, Op::kMinMax, f.Result(words), f.First(Fields::kPlain, words),
         f.Middle(Fields::kPlain, words));
  out.type = IntegerType(f.Bit(73), words == 2);
  out.predicates[0] = f.PredicateAt(87);
  if (!is_new) return;
  out.predicate_results = {f.PredicateSlot(81), f.PredicateSlot(84)};
  if (f.At(77, 10) != 0x3ff) out.op = Op::kOpaque;  // It takes or gives more predicates.
}

// VIMNMX, VIMNMX3 and VIADDMNMX.
void DecodeMinMax(const Fields& f, uint32_t opcode, Instruction& out) {
  if (opcode == 0x048) {
    Assign(out, Op::kMinMax, f.Result(), f.First(), f.Middle());
    out.predicate_results = {f.PredicateSlot(81), f.PredicateSlot(84)};
  } else if (opcode == 0x00f) {
    Assign(out, Op::kMinMax, f.Result(), f.First(), f.Second(), f.Third());
  } else {
    Assign(out, Op::kAddMinMax, f.Result(), f.First(), f.Second(kNegate), f.Third());
  }
  out.type = IntegerType(f.Bit(72));
  out.saturates = f.Bit(76);
  out.predicates[0] = f.PredicateAt(87);
  const bool packed = f.At(73, 2) != 0;
  if (packed || out.predicate_results != std::array{kTrue, kTrue}) out.op = Op::kOpaque;
}

void DecodePredicateLogic(const Fields& f, Instruction& out) {
  out.op = Op::kPredicateLogic;
  out.mode = f.At(64, 3) | f.At(72, 5) << 3;
  out.mode2 = f.At(16, 8);
  out.predicate_results = {f.PredicateSlot(81), f.PredicateSlot(84)};
  out.predicates = {f.PredicateAt(87), f.PredicateAt(77),
                    Predicate{f.PredicateSlot(68, f.uniform() || f.Bit(67)), f.Bit(71)}};
}

}  // namespace

bool DecodeInteger(const Fields& f, uint32_t opcode, Instruction& out) {
  switch (opcode) {
    case 0x002:  // MOV
      DecodeMove(f, out);
      break;
    case 0x003:  // P2R
      Assign(out, f.form() == 4 ? Op::kPackPredicates : Op::kOpaque, f.Result(), f.First(),
             f.Middle());
      out.mode = f.At(76, 2);
      break;
    case 0x004:  // R2P
      if (f.form() != 4) return false;
      Assign(out, Op::kUnpackPredicates, {}, f.First(), f.Middle());
      out.mode = f.At(76, 2);
      break;
    case 0x005:  // CS2R
    case 0x119:  // S2R
      Assign(out, Op::kSpecialRegister, f.Result(opcode == 0x005 && f.Bit(80) ? 2 : 1), {});
      out.mode = f.At(72, 8);
      break;
    case 0x007:  // SEL
      DecodeSelect(f, out);
      break;
    case 0x00c:  // ISETP
      DecodeCompare(f, out);
      break;
    case 0x00f:
    case 0x046:
    case 0x048:
      DecodeMinMax(f, opcode, out);
      break;
    case 0x010:  // IADD3
    case 0x097:  // UIADD3.64
      DecodeAdd(f, opcode == 0x010 ? 1 : 2, true, out);
      break;
    case 0x011:  // LEA
      DecodeShiftAdd(f, out);
      break;
    case 0x012:  // LOP3
      Assign(out, Op::kLogic, f.Result(), f.First(), f.Second(), f.Third());
      out.mode = f.At(72, 8);
      out.mode2 = f.Bit(80) ? kAnd : kOr;
      out.predicate_results[0] = f.PredicateSlot(81);
      out.predicates[0] = f.PredicateAt(87);
      break;
    case 0x013:  // IABS
      Assign(out, Op::kAbsolute, f.Result(), f.Middle());
      break;
    case 0x016:  // PRMT
      Assign(out, f.At(72, 3) == 0 ? Op::kPermute : Op::kOpaque, f.Result(), f.First(), f.Second(),
             f.Third());
      break;
    case 0x017:  // IMNMX
      DecodeOldMinMax(f, out);
      break;
    case 0x019:  // SHF
      Assign(out, Op::kFunnelShift, f.Result(), f.First(), f.Second(), f.Third());
      out.type = IntegerType(!f.Bit(73), !f.Bit(74));
      out.wraps = f.Bit(75);
      out.right = f.Bit(76);
      out.high = f.Bit(80);
      break;
    case 0x01a:  // SGXT
    case 0x01b:  // BMSK
      Assign(out, opcode == 0x01a ? Op::kExtend : Op::kBitMask, f.Result(), f.First(), f.Middle());
      out.type = IntegerType(opcode == 0x01a && f.Bit(73));
      out.wraps = f.Bit(75);
      break;
    case 0x01c:  // PLOP3
      if (f.form() != 4) return false;
      DecodePredicateLogic(f, out);
      break;
    case 0x024:  // IMAD, IMAD.WIDE and IMAD.HI
    case 0x025:
    case 0x027:
      DecodeMultiplyAdd(f, opcode, out);
      break;
    case 0x026:  // IDP
      Assign(out, f.At(75, 2) == 0 ? Op::kDotProduct : Op::kOpaque, f.Result(), f.First(),
             f.Second(), f.Third());
      out.from = f.Bit(73) ? Type::kS8 : Type::kU8;
      out.type = f.Bit(74) ? Type::kS8 : Type::kU8;
      break;
    case 0x035:  // IADD
      if (f.sm_version() < 100) return false;
      DecodeAdd(f, f.Bit(73) ? 2 : 1, false, out);
      break;
    case 0x036:  // VIADD
      if (f.sm_version() < 90) return false;
      Assign(out, f.At(73, 3) == 0 && !f.Bit(80) ? Op::kAdd : Op::kOpaque, f.Result(),
             f.First(kNegate), f.Middle(kNegate));
      break;
    case 0x100:  // FLO
      Assign(out, Op::kFindLeadingOne, f.Result(), f.Middle(kNegate));
      out.type = IntegerType(f.Bit(73));
      out.high = f.Bit(74);  // It counts from the top.
      out.predicate_results[0] = f.PredicateSlot(81);
      if (out.predicate_results[0] != kTrue) out.op = Op::kOpaque;
      break;
    case 0x101:  // BREV
      Assign(out, Op::kReverseBits, f.Result(), f.Middle());
      break;
    case 0x109:  // POPC
      Assign(out, Op::kCountBits, f.Result(), f.Middle(kNegate));
      break;
    default:
      return false;
  }
  return true;
}

}  // namespace warpline::emulate
