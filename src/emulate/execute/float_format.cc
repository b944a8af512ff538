#include "emulate/execute/float_format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace warpline::emulate {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Format {
  int exponent_bits;
  int fraction_bits;
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint64_t infinity() const { return ((uint64_t{1} << exponent_bits) - 1) << fraction_bits; }
  uint64_t sign() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
};

Format FormatOf(Type type) {
  return type == Type::kF16 ? Format{5, 10} : type == Type::kBF16 ? Format{8, 7} : Format{8, 23};
}

bool RoundsAwayFromZero(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::kDown : Rounding::kUp);
}

}  // namespace

double FloatValue(uint64_t bits, Type type) {
  if (type == Type::kF64) return std::bit_cast<double>(bits);
  if (type != Type::kF16) {
    return std::bit_cast<float>(static_cast<uint32_t>(type == Type::kBF16 ? bits << 16 : bits));
  }
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size = std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? kInfinity : std::nan("");
  return (bits & 0x8000) != 0 ? -size : size;
}

uint64_t FloatBits(double value, Type type, Rounding rounding, double rest) {
  const bool inexact = rest != 0 && std::isfinite(value);
  if (type == Type::kF64) {
    const bool outward = (rest < 0) == (value < 0);
    if (inexact && rounding != Rounding::kNearest &&
        RoundsAwayFromZero(rounding, value < 0) == outward) {
      value = std::nextafter(value, rest * kInfinity);
    }
    return std::bit_cast<uint64_t>(value);
  }
  const Format format = FormatOf(type);
  if (std::isnan(value)) return format.sign() - 1;
  // An odd last bit tells the second rounding that the first was not exact.
  if (inexact && std::bit_cast<uint64_t>(value) % 2 == 0) {
    value = std::bit_cast<double>(std::bit_cast<uint64_t>(value) +
                                  ((rest < 0) == (value < 0) ? 1 : -1));
  }
  if (type == Type::kF32 && rounding == Rounding::kNearest) {
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  }
  const uint64_t sign = std::signbit(value) ? format.sign() : 0;
  if (value == 0 || std::isinf(value)) return sign | (value == 0 ? 0 : format.infinity());
  const int exponent = std::max(std::ilogb(value), 1 - format.bias());
  const double units = RoundToWhole(std::ldexp(value, format.fraction_bits - exponent), rounding);
  // A carry out of the fraction goes into the exponent.
  const uint64_t size =
      (static_cast<uint64_t>(exponent + format.bias() - 1) << format.fraction_bits) +
      static_cast<uint64_t>(std::abs(units));
  const bool overflows = rounding == Rounding::kNearest || RoundsAwayFromZero(rounding, sign != 0);
  return sign | std::min(size, format.infinity() - (overflows ? 0 : 1));
}

double RoundToWhole(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kNearest:
      return std::nearbyint(value);
    case Rounding::kDown:
      return std::floor(value);
    case Rounding::kUp:
      return std::ceil(value);
    case Rounding::kTowardZero:
      break;
  }
  return std::trunc(value);
}

}  // namespace warpline::emulate
