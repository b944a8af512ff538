#include "symbolize/modifiers.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace warpline::symbolize {
namespace {

// Narrower types and sparse products do more in the same time, and count as that time.
uint8_t TensorWork(const RawInstruction& raw, std::string_view opcode) {
  const auto bit = [&](uint32_t at) { return raw.Field(at, 1) != 0; };
  if (opcode == "HGMMA" || opcode == "QGMMA") return 4 * (raw.Field(53, 5) + 1);
  constexpr uint32_t kHmmaFromTuring = 0x23c;
  if (raw.opcode() == kHmmaFromTuring) {
    const bool sparse = bit(73);
    const bool tf32 = bit(83);
    return (sparse ? bit(78) : tf32 ? !bit(78) : bit(75)) ? 4 : 2;
  }
  const bool dense_bytes = raw.Field(83, 3) == 0 && !bit(72);
  if (opcode == "IMMA" && dense_bytes) return bit(75) ? 4 : bit(86) ? 2 : 1;
  return 0;
}

}  // namespace

void ReadModifiers(const RawInstruction& raw, DecodedInstruction& decoded) {
  constexpr uint32_t kTestMbarrier = 0x5a7;
  constexpr uint32_t kZeroRegister = 255;
  constexpr std::array<std::string_view, 8> kSized{"LD", "LDG", "LDS", "LDL",
                                                   "ST", "STG", "STS", "STL"};
  if (raw.opcode() == kTestMbarrier) {
    decoded.awaits = Awaits::kMbarrier;
  } else if (raw.opcode() == RawInstruction::kDepbar) {
    decoded.awaits = Awaits::kScoreboard;
  } else if (decoded.opcode == "WARPGROUP" && raw.Field(80, 1) != 0) {
    decoded.awaits = Awaits::kTensorCores;
  } else if (decoded.opcode == "HFMA2" && raw.Field(24, 8) == kZeroRegister) {
    // A product with zero loads a constant. Like IMAD.MOV, it only borrows the pipe.
    decoded.operation = Operation::kIntegerMultiply;
  } else if (decoded.operation == Operation::kTensor) {
    decoded.tensor_work = TensorWork(raw, decoded.opcode);
    const bool tf32 = raw.Field(decoded.opcode == "HGMMA" ? 77 : 83, 1) != 0;
    decoded.tensor_bits = !decoded.opcode.starts_with("H") ? 8 : tf32 ? 32 : 16;
  } else if (decoded.opcode.size() <= 3 && std::ranges::count(kSized, decoded.opcode) > 0) {
    constexpr std::array<uint8_t, 8> kBytes{1, 1, 2, 2, 4, 8, 16, 16};
    decoded.access_bytes = kBytes[raw.Field(73, 3)];
  }
}

}  // namespace warpline::symbolize
