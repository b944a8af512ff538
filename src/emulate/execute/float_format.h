// The GPU's floating-point formats, and its ways of rounding to them.

#ifndef WARPLINE_EMULATE_EXECUTE_FLOAT_FORMAT_H_
#define WARPLINE_EMULATE_EXECUTE_FLOAT_FORMAT_H_

#include <cstdint>

#include "emulate/decode/instruction.h"

namespace warpline::emulate {

// The value of `bits` of the floating-point `type`.
double FloatValue(uint64_t bits, Type type);

// The bits of `value` + `rest` in the floating-point `type`. `rest` is what a double could not hold
// of the exact number, and only its sign matters.
uint64_t FloatBits(double value, Type type, Rounding rounding, double rest = 0);

double RoundToWhole(double value, Rounding rounding);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_EXECUTE_FLOAT_FORMAT_H_
