#include "advice/rates.h"

#include <algorithm>
#include <string_view>

#include "advice/occupancy.h"

namespace warpline::advice {
namespace {

bool ComputesTwoFloats(std::string_view opcode) {
  return opcode == "FADD2" || opcode == "FMUL2" || opcode == "FFMA2";
}

}  // namespace

// These are the rates in NVIDIA's table of the throughput of arithmetic instructions.
FloatRates::Lanes FloatRates::LanesOf(const Device& device) {
  if (device.sm_version < 80) return {.float32 = 64, .float16 = 64, .float16_has_own_pipe = true};
  switch (device.sm_version) {
    case 80:
      return {.float32 = 64, .float16 = 128, .float16_has_own_pipe = true};
    case 86:
    case 89:
    case 100:
    case 103:
    case 120:
    case 121:
      return {.float32 = 128, .float16 = 64};
    default:
      // Besides sm_90, a GPU that the table lacks gets the highest rates, so that its pipes are not
      // called full when they are not.
      return {.float32 = 128, .float16 = 128};
  }
}

FloatRates::FloatRates(const model::Kernel& kernel, const Device& device)
    : lanes_(LanesOf(device)), float64_cost_(device.fp32_to_fp64_ratio) {
  double all = 0;
  double halves = 0;
  double pairs = 0;
  for (const model::Instruction& instruction : kernel.instructions) {
    const bool is_half = instruction.operation == Operation::kFloat16;
    if (!is_half && instruction.operation != Operation::kFloat32) continue;
    const auto issued = static_cast<double>(instruction.cost.SamplesOf(model::kSelected));
    all += issued;
    if (is_half) halves += issued;
    if (ComputesTwoFloats(instruction.opcode)) pairs += issued;
  }
  share_of_halves_ = Share(halves, all);
  share_of_pairs_ = Share(pairs, all);
}

double FloatRates::Cycles(const Load& load) const {
  const double floats = load[Use::kFloat32];
  // Integer products run on the lanes of single precision.
  const double turns =
      floats * (1 - share_of_halves_ + share_of_pairs_) + load[Use::kIntegerMultiply];
  const double singles = turns * kWarpSize / lanes_.float32;
  const double halves = floats * share_of_halves_ * kWarpSize / lanes_.float16;
  return lanes_.float16_has_own_pipe ? std::max(singles, halves) : singles + halves;
}

double FloatRates::Float64Cycles(const Load& load) const {
  return load[Use::kFloat64] * float64_cost_ * kWarpSize / lanes_.float32;
}

}  // namespace warpline::advice
