#include <optional>

#include "emulate/decode/fields.h"

namespace warpline::emulate {
namespace {

constexpr auto kSigns = Fields::kNegateAndAbsolute;

uint32_t WordsOf(Type type) { return BytesOf(type) == 8 ? 2 : 1; }

// An immediate holds the upper word of a double.
Operand OfType(Operand operand, Type type) {
  if (type == Type::kF64 && operand.kind == Operand::Kind::kImmediate) operand.value <<= 32;
  return operand;
}

void DecodeArithmetic(const Fields& f, Op op, Type type, Instruction& out) {
  const uint32_t words = WordsOf(type);
  out.op = op;
  out.type = type;
  out.result = f.Result(words);
  out.sources[0] = f.First(kSigns, words);
  if (op == Op::kFloatFma) {
    out.sources[1] = OfType(f.Second(kSigns, words), type);
    out.sources[2] = OfType(f.Third(kSigns, words), type);
  } else if (op == Op::kFloatAdd && f.form() == 1 && (words == 2 || f.uniform())) {
    out.sources[1] = f.Last(kSigns, words);
  } else {
    out.sources[1] = OfType(f.Middle(kSigns, words), type);
  }
  out.flushes = f.Bit(80);
}

void DecodeRounded(const Fields& f, Op op, Type type, Instruction& out) {
  DecodeArithmetic(f, op, type, out);
  out.saturates = f.Bit(77);
  out.rounding = static_cast<Rounding>(f.At(78, 2));
  if (op == Op::kFloatMultiply) out.mode = type == Type::kF32 ? f.At(84, 3) : 4;
  if (f.Bit(76)) out.op = Op::kOpaque;  // Zero times anything is zero.
}

void DecodeFloatCompare(const Fields& f, Type type, Instruction& out) {
  DecodeArithmetic(f, Op::kFloatCompare, type, out);
  out.result = {};
  out.mode2 = f.At(74, 2);
  out.mode = f.At(76, 4);
  out.predicate_results = {f.PredicateSlot(81), f.PredicateSlot(84)};
  out.predicates[0] = f.PredicateAt(87);
}

Type IntegerOfSize(uint32_t log_bytes, bool is_signed) {
  return static_cast<Type>(2 * log_bytes + (is_signed ? 1 : 0));
}

std::optional<Type> FloatOfCode(uint32_t code) {
  constexpr std::array kTypes{Type::kF16, Type::kF32, Type::kF64, Type::kBF16};
  return code >= 1 && code <= kTypes.size() ? std::optional(kTypes[code - 1]) : std::nullopt;
}

void DecodeConversion(const Fields& f, Op op, std::optional<Type> from, std::optional<Type> to,
                      Instruction& out) {
  out.op = from && to ? op : Op::kOpaque;
  out.from = from.value_or(Type::kF32);
  out.type = to.value_or(Type::kF32);
  out.result = f.Result(WordsOf(out.type));
  Operand& source = out.sources[0];
  source =
      OfType(f.Middle(IsFloat(out.from) ? kSigns : Fields::kPlain, WordsOf(out.from)), out.from);
  if (BytesOf(out.from) < 4 && source.kind != Operand::Kind::kImmediate) {
    source.part = BytesOf(out.from) == 1 ? f.At(60, 2) : 2 * f.At(60, 1);
  }
  out.rounding = static_cast<Rounding>(f.At(78, 2));
  out.flushes = f.Bit(80);
}

// In packed operations, the last place has its modifiers elsewhere.
Operand PackedLast(const Fields& f) {
  Operand operand = f.Last();
  operand.part = f.At(81, 2);
  operand.absolute = f.Bit(83);
  operand.negated = f.Bit(84);
  return operand;
}

void DecodeHalves(const Fields& f, Op op, bool selects_halves, Instruction& out) {
  out.op = op;
  out.from = out.type = f.Bit(op == Op::kHalfCompare ? 64 : 85) ? Type::kBF16 : Type::kF16;
  Operand middle = f.Middle(kSigns);
  if (middle.kind != Operand::Kind::kImmediate) middle.part = f.At(60, 2);
  out.sources = {f.First(kSigns), middle};
  out.sources[0].part = f.At(74, 2);
  if (op == Op::kHalfFma) {
    out.sources[1] = f.middle_is_third() ? PackedLast(f) : middle;
    out.sources[2] = f.middle_is_third() ? middle : PackedLast(f);
  }
  for (Operand& source : out.sources) {
    if (!selects_halves) source.part = Operand::kBoth;
    if (source.part == 1) out.op = Op::kOpaque;
  }
  out.flushes = f.Bit(80);
  if (op == Op::kHalfCompare) {
    out.mode2 = f.At(69, 2);
    out.mode = f.At(76, 4);
    out.predicate_results = {f.PredicateSlot(81), f.PredicateSlot(84)};
    out.predicates[0] = f.PredicateAt(87);
    if (f.Bit(71)) out.op = Op::kOpaque;
    return;
  }
  out.result = f.Result();
  out.saturates = f.Bit(77);
  if (f.Bit(78)) out.type = Type::kF32;
  if (f.Bit(76) || f.Bit(79) || f.Bit(86) || out.flushes) out.op = Op::kOpaque;
}

}  // namespace

bool DecodeFloat(const Fields& f, uint32_t opcode, Instruction& out) {
  switch (opcode) {
    case 0x008:  // FSEL
    case 0x009:  // FMNMX
      DecodeArithmetic(f, opcode == 0x008 ? Op::kFloatSelect : Op::kFloatMinMax, Type::kF32, out);
      out.predicates[0] = f.PredicateAt(87);
      out.mode = f.At(81, 1);  // A NaN wins.
      if (f.Bit(82)) out.op = Op::kOpaque;
      break;
    case 0x00a:  // FSET, which gives 1.0 or 0.0
      DecodeFloatCompare(f, Type::kF32, out);
      out.result = f.Result();
      out.predicate_results = {kTrue, kTrue};
      break;
    case 0x00b:  // FSETP
    case 0x02a:  // DSETP
      DecodeFloatCompare(f, opcode == 0x00b ? Type::kF32 : Type::kF64, out);
      break;
    case 0x020:  // FMUL
    case 0x028:  // DMUL
      DecodeRounded(f, Op::kFloatMultiply, opcode == 0x020 ? Type::kF32 : Type::kF64, out);
      break;
    case 0x021:  // FADD
    case 0x029:  // DADD
      DecodeRounded(f, Op::kFloatAdd, opcode == 0x021 ? Type::kF32 : Type::kF64, out);
      break;
    case 0x023:  // FFMA
    case 0x02b:  // DFMA
      DecodeRounded(f, Op::kFloatFma, opcode == 0x023 ? Type::kF32 : Type::kF64, out);
      break;
    case 0x030:  // HADD2
      DecodeHalves(f, Op::kHalfAdd, true, out);
      break;
    case 0x031:  // HFMA2
    case 0x035:  // HFMA2.MMA
      DecodeHalves(f, Op::kHalfFma, opcode == 0x031, out);
      break;
    case 0x032:  // HMUL2
      DecodeHalves(f, Op::kHalfMultiply, true, out);
      break;
    case 0x034:  // HSETP2
      DecodeHalves(f, Op::kHalfCompare, true, out);
      break;
    case 0x03e:  // F2FP
      DecodeArithmetic(f, Op::kPackFloats, Type::kF32, out);
      out.type = f.Bit(76) ? Type::kBF16 : Type::kF16;
      if (f.At(72, 4) != 0 || f.At(77, 14) != 0) out.op = Op::kOpaque;
      break;
    case 0x102:  // FCHK
      DecodeArithmetic(f, Op::kDivisionCheck, Type::kF32, out);
      out.result = {};
      out.predicate_results[0] = f.PredicateSlot(81);
      break;
    case 0x104:  // F2F
    case 0x110:
      DecodeConversion(f, Op::kConvert, FloatOfCode(f.At(84, 3)), FloatOfCode(f.At(75, 3)), out);
      break;
    case 0x105:  // F2I
    case 0x111:
      DecodeConversion(f, Op::kConvert, FloatOfCode(f.At(84, 3)),
                       IntegerOfSize(f.At(75, 2), f.Bit(72)), out);
      break;
    case 0x045:  // I2FP
    case 0x106:  // I2F
    case 0x112:
      DecodeConversion(f, Op::kConvert, IntegerOfSize(f.At(84, 2), f.Bit(74)),
                       FloatOfCode(f.At(75, 3)), out);
      break;
    case 0x107:  // FRND
    case 0x113:
      DecodeConversion(f, Op::kRound, FloatOfCode(f.At(84, 3)), FloatOfCode(f.At(75, 3)), out);
      break;
    case 0x108:  // MUFU
      out.mode = f.At(74, 4);
      out.op = f.At(72, 2) == 0 && out.mode <= kTanh ? Op::kSpecialFunction : Op::kOpaque;
      out.type = Type::kF32;
      out.result = f.Result();
      out.sources[0] = f.Middle(kSigns);
      break;
    default:
      return false;
  }
  return true;
}

}  // namespace warpline::emulate
