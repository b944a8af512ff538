// Floating-point operations. Every source is widened to a double, which holds it exactly, and the
// result is rounded once.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "emulate/execute/float_format.h"
#include "emulate/execute/operands.h"

namespace warpline::emulate {
namespace {

using Numbers = Lanes<double>;

double Flushed(double value) {
  return std::abs(value) < std::numeric_limits<float>::min() ? std::copysign(0.0, value) : value;
}

// `first_byte` is where a 16-bit number lies in its register.
Numbers ReadNumbers(Operands& io, const Operand& operand, Type type, uint32_t first_byte = 0) {
  Numbers numbers;
  if (type == Type::kF64) {
    numbers = std::bit_cast<Numbers>(io.ReadLong(operand));
  } else if (type == Type::kF32) {
    const auto floats = std::bit_cast<Lanes<float>>(io.Read(operand));
    numbers = Map([&](uint32_t lane) -> double { return floats[lane]; });
    if (io.instruction().flushes)
      numbers = Map([&](uint32_t lane) { return Flushed(numbers[lane]); });
  } else {
    const Lanes<uint32_t> bits = io.ReadNarrow(operand, first_byte, 2);
    numbers = Map([&](uint32_t lane) { return FloatValue(bits[lane], type); });
  }
  if (operand.absolute) numbers = Map([&](uint32_t lane) { return std::abs(numbers[lane]); });
  if (operand.negated) numbers = Map([&](uint32_t lane) { return -numbers[lane]; });
  return numbers;
}

uint64_t Finish(const Instruction& in, double value, double rest = 0) {
  if (in.saturates && !(value > 0 && value < 1)) return FloatBits(value >= 1 ? 1 : 0, in.type, {});
  return FloatBits(in.flushes && in.type == Type::kF32 ? Flushed(value) : value, in.type,
                   in.rounding, rest);
}

// Computes only the lanes whose result will be known, which spares most work on unknown data.
template <typename Function>
Lanes<uint64_t> MapKnown(const Operands& io, const Function& function) {
  Lanes<uint64_t> results{};
  ForEachLane(io.lanes() & io.known(), [&](uint32_t lane) { results[lane] = function(lane); });
  return results;
}

// For narrower types than a double, the product is exact.
uint64_t FusedBits(const Instruction& in, double a, double b, double c) {
  if (in.type == Type::kF64) return Finish(in, std::fma(a, b, c));
  const double product = a * b;
  const double sum = product + c;
  const double from_c = sum - product;
  const double rest = (product - (sum - from_c)) + (c - from_c);
  return Finish(in, sum, std::isfinite(sum) ? rest : 0);
}

// Any of the three, on numbers of `type`. `half` is which of two packed numbers.
Lanes<uint64_t> Arithmetic(Operands& io, Type type, uint32_t half = 0) {
  const Instruction& in = io.instruction();
  const auto read = [&](size_t index) {
    const Operand& source = in.sources[index];
    return ReadNumbers(io, source, type,
                       2 * (source.part == Operand::kBoth ? half : source.part % 2));
  };
  const Numbers a = read(0);
  const Numbers b = read(1);
  if (in.op == Op::kFloatAdd || in.op == Op::kHalfAdd) {
    return MapKnown(io, [&](uint32_t lane) { return FusedBits(in, a[lane], 1, b[lane]); });
  }
  if (in.op == Op::kFloatFma || in.op == Op::kHalfFma) {
    const Numbers c = read(2);
    return MapKnown(io, [&](uint32_t lane) { return FusedBits(in, a[lane], b[lane], c[lane]); });
  }
  const double scale = in.op == Op::kFloatMultiply ? (1 << in.mode) / 16.0 : 1;
  return MapKnown(io, [&](uint32_t lane) { return Finish(in, a[lane] * scale * b[lane]); });
}

// Computes the two halves of a packed result apart, since either may be known alone.
template <typename Half>
void WriteHalves(Operands& io, const Half& compute) {
  Word result{};
  for (uint32_t half = 0; half < 2; ++half) {
    Operands one = io;
    const Lanes<uint64_t> bits = compute(one, half);
    for (uint32_t lane = 0; lane < kLanes; ++lane) result.values[lane] |= bits[lane] << 16 * half;
    result.known[2 * half] = result.known[2 * half + 1] = one.known();
    io.NoteUnknown(one.known(), one.origin());
  }
  io.Write(result);
}

// The result is rounded to 16 bits before it is widened.
void WidenedHalf(Operands& io) {
  const Type narrow = io.instruction().from;
  const Lanes<uint64_t> wide = Arithmetic(io, narrow);
  io.Write(MapKnown(io, [&](uint32_t lane) {
    const uint64_t rounded = FloatBits(FloatValue(wide[lane], Type::kF32), narrow, {});
    return FloatBits(FloatValue(rounded, narrow), Type::kF32, {});
  }));
}

Truth Holds(const Operands& io, const Numbers& a, const Numbers& b) {
  const Mask less = Where([&](uint32_t lane) { return a[lane] < b[lane]; });
  const Mask equal = Where([&](uint32_t lane) { return a[lane] == b[lane]; });
  const Mask unordered = Where([&](uint32_t lane) { return std::isunordered(a[lane], b[lane]); });
  return {Outcomes(io.instruction().mode, less, equal, unordered), io.known()};
}

void FloatCompare(Operands& io) {
  const Instruction& in = io.instruction();
  const Numbers a = ReadNumbers(io, in.sources[0], in.type);
  const Numbers b = ReadNumbers(io, in.sources[1], in.type);
  if (in.type == Type::kF64 && (in.mode == 0 || in.mode == 15)) {
    // For doubles, these two say whether a is the least or the greatest, and whether both are NaN.
    const Mask first = Where([&](uint32_t lane) {
      return std::isnan(b[lane]) ? !std::isnan(a[lane])
             : in.mode == 0      ? a[lane] < b[lane]
                                 : a[lane] > b[lane];
    });
    io.WritePredicate(0, first);
    io.WritePredicate(
        1, Where([&](uint32_t lane) { return std::isnan(a[lane]) && std::isnan(b[lane]); }));
    return;
  }
  if (in.result.kind == Operand::Kind::kNone) return WriteComparison(io, Holds(io, a, b));
  const Truth holds = Combine(in.mode2, Holds(io, a, b), Truth{io.Read(in.predicates[0])});
  io.Write(Map([&](uint32_t lane) {
    return std::bit_cast<uint32_t>(Has(holds.value, lane) ? 1.0F : 0.0F);
  }));
}

void HalfCompare(Operands& io) {
  const Instruction& in = io.instruction();
  const Truth other = io.Peek(in.predicates[0]);
  for (uint32_t half = 0; half < 2; ++half) {
    Operands one = io;
    const auto read = [&](const Operand& source) {
      return ReadNumbers(one, source, in.from,
                         2 * (source.part == Operand::kBoth ? half : source.part % 2));
    };
    const Numbers a = read(in.sources[0]);
    const Numbers b = read(in.sources[1]);
    one.WritePredicate(half, Combine(in.mode2, Holds(one, a, b), other));
  }
}

// It moves bits, and compilers use it for the halves of doubles too.
void FloatSelect(Operands& io) {
  const Instruction& in = io.instruction();
  const auto peek = [&](const Operand& source) {
    constexpr uint32_t kSign = 1U << 31;
    Word word = io.Peek(source);
    for (uint32_t& bits : word.values) {
      bits = (source.absolute ? bits & ~kSign : bits) ^ (source.negated ? kSign : 0);
    }
    return word;
  };
  const Mask first = io.Read(in.predicates[0]);
  io.Write(Choose(first, peek(in.sources[0]), peek(in.sources[1])));
}

void FloatMinMax(Operands& io) {
  const Instruction& in = io.instruction();
  const Numbers a = ReadNumbers(io, in.sources[0], in.type);
  const Numbers b = ReadNumbers(io, in.sources[1], in.type);
  const Mask least = io.Read(in.predicates[0]);
  io.Write(MapKnown(io, [&](uint32_t lane) {
    if (in.mode != 0 && std::isunordered(a[lane], b[lane])) return Finish(in, a[lane] + b[lane]);
    return Finish(in, Has(least, lane) ? std::fmin(a[lane], b[lane]) : std::fmax(a[lane], b[lane]));
  }));
}

// The exact rule is not published. Where this one differs, the slow path gives the same quotient.
void DivisionCheck(Operands& io) {
  const Numbers a = ReadNumbers(io, io.instruction().sources[0], Type::kF32);
  const Numbers b = ReadNumbers(io, io.instruction().sources[1], Type::kF32);
  const auto ordinary = [](double x) { return std::abs(x) > 0x1p-100 && std::abs(x) < 0x1p100; };
  io.WritePredicate(0, ~Where([&](uint32_t lane) {
                      return ordinary(a[lane]) && ordinary(b[lane]) && ordinary(a[lane] / b[lane]);
                    }));
}

// The hardware's results are less exact. Compilers refine them wherever the last bits matter.
double Special(uint8_t function, double x) {
  constexpr double kTurn = 6.283185307179586;
  switch (function) {
    case kCosine:
      return std::cos(kTurn * x);
    case kSine:
      return std::sin(kTurn * x);
    case kExp2:
      return std::exp2(x);
    case kLog2:
      return std::log2(x);
    case kReciprocal:
    case kReciprocalOfDouble:
      return 1 / x;
    case kReciprocalRoot:
    case kReciprocalRootOfDouble:
      return 1 / std::sqrt(x);
    case kRoot:
      return std::sqrt(x);
    default:
      return std::tanh(x);
  }
}

void SpecialFunctionOf(Operands& io) {
  const Instruction& in = io.instruction();
  const Operand& source = in.sources[0];
  if (in.mode != kReciprocalOfDouble && in.mode != kReciprocalRootOfDouble) {
    const Numbers x = ReadNumbers(io, source, Type::kF32);
    return io.Write(MapKnown(io, [&](uint32_t lane) {
      return Finish(in, Flushed(Special(in.mode, Flushed(x[lane]))));
    }));
  }
  const Lanes<uint32_t> upper = io.Read(source);
  io.Write(MapKnown(io, [&](uint32_t lane) {
    double x = std::bit_cast<double>(uint64_t{upper[lane]} << 32);
    if (source.absolute) x = std::abs(x);
    return std::bit_cast<uint64_t>(Special(in.mode, source.negated ? -x : x)) >> 32;
  }));
}

void FromInteger(Operands& io) {
  const Instruction& in = io.instruction();
  const Operand& source = in.sources[0];
  const uint32_t bytes = BytesOf(in.from);
  Lanes<uint64_t> bits;
  if (bytes >= 4) {
    bits = io.ReadLong(source);
  } else {
    std::ranges::copy(io.ReadNarrow(source, source.part, bytes), bits.begin());
  }
  const uint64_t sign = IsSigned(in.from) ? uint64_t{1} << (8 * bytes - 1) : 0;
  io.Write(MapKnown(io, [&](uint32_t lane) {
    const __int128_t exact = __int128_t{bits[lane] ^ sign} - sign;
    const auto nearest = static_cast<double>(exact);
    return Finish(in, nearest, static_cast<double>(exact - static_cast<__int128_t>(nearest)));
  }));
}

uint64_t ToInteger(const Instruction& in, double value) {
  const int bits = 8 * static_cast<int>(BytesOf(in.type));
  if (std::isnan(value)) return bits == 64 || in.from == Type::kF64 ? uint64_t{1} << (bits - 1) : 0;
  const __int128_t end = __int128_t{1} << (IsSigned(in.type) ? bits - 1 : bits);
  const auto whole =
      static_cast<__int128_t>(std::clamp(RoundToWhole(value, in.rounding), -0x1p64, 0x1p64));
  return std::clamp<__int128_t>(whole, IsSigned(in.type) ? -end : 0, end - 1);
}

void FromFloat(Operands& io) {
  const Instruction& in = io.instruction();
  const Numbers x = ReadNumbers(io, in.sources[0], in.from, in.sources[0].part);
  io.Write(MapKnown(io, [&](uint32_t lane) {
    if (!IsFloat(in.type)) return ToInteger(in, x[lane]);
    return Finish(in, in.op == Op::kRound ? RoundToWhole(x[lane], in.rounding) : x[lane]);
  }));
}

}  // namespace

void ComputeFloat(Operands& io) {
  const Instruction& in = io.instruction();
  switch (in.op) {
    case Op::kFloatAdd:
    case Op::kFloatMultiply:
    case Op::kFloatFma:
      if (in.type == Type::kF64 && in.rounding != Rounding::kNearest) {
        return io.ForgetResults(io.Here(Cause::kInstruction));
      }
      return io.Write(Arithmetic(io, in.type));
    case Op::kHalfAdd:
    case Op::kHalfMultiply:
    case Op::kHalfFma:
      if (in.type == Type::kF32) return WidenedHalf(io);
      return WriteHalves(
          io, [&](Operands& one, uint32_t half) { return Arithmetic(one, in.from, half); });
    case Op::kPackFloats:
      return WriteHalves(io, [&](Operands& one, uint32_t half) {
        const Numbers x = ReadNumbers(one, in.sources[1 - half], Type::kF32);
        return MapKnown(one, [&](uint32_t lane) { return Finish(in, x[lane]); });
      });
    case Op::kFloatCompare:
      return FloatCompare(io);
    case Op::kHalfCompare:
      return HalfCompare(io);
    case Op::kFloatSelect:
      return FloatSelect(io);
    case Op::kFloatMinMax:
      return FloatMinMax(io);
    case Op::kDivisionCheck:
      return DivisionCheck(io);
    case Op::kSpecialFunction:
      return SpecialFunctionOf(io);
    default:
      return IsFloat(in.from) ? FromFloat(io) : FromInteger(io);
  }
}

void ComputeOrdinaryTest(Operands& io, bool computed) {
  const Instruction& in = io.instruction();
  // The bits of positive floats are in the order of their values, so this serves for those too.
  const Type type = in.op == Op::kCompare ? Type::kF32 : in.type;
  const bool below = 1 < FloatValue(in.sources[1].value, type);
  Truth holds{Outcomes(in.mode, below ? kAllLanes : 0, 0, 0)};
  if (computed) {
    Operands real = io;
    Numbers x = ReadNumbers(real, in.sources[0], type);
    for (double& each : x) {
      if (in.op == Op::kCompare && (std::signbit(each) || std::isnan(each))) each = HUGE_VAL;
    }
    const Truth found = Holds(real, x, ReadNumbers(real, in.sources[1], type));
    holds.value = found.holds() | (holds.value & ~found.known);
  }
  WriteComparison(io, holds);
}

}  // namespace warpline::emulate
