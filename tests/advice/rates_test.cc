#include <gmock/gmock.h>

#include "tests/advice/sketch.h"

namespace warpline::advice {
namespace {

using enum Operation;
using ::testing::HasSubstr;

// Enough instructions to use 90% of a pipe with this many lanes on each SM.
Op Filling(double lanes, Operation operation, const std::string& opcode = "OP") {
  return {.operation = operation,
          .executed = 90 * lanes / 32,
          .stalls = {{"math_pipe_throttle", 45}},
          .opcode = opcode};
}

std::string Evidence(uint32_t sm_version, Sketch sketch) {
  sketch.device.sm_version = sm_version;
  return sketch.Advised().verdict.evidence.at(0);
}

struct Published {
  uint32_t sm_version;
  double float32;
  double half2;
  double float64;
};
// Threads a cycle on each SM, as in the CUDA C++ Best Practices Guide.
constexpr Published kPublished[] = {{75, 64, 64, 2},   {80, 64, 128, 32},  {86, 128, 64, 2},
                                    {89, 128, 64, 2},  {90, 128, 128, 64}, {100, 128, 64, 64},
                                    {103, 128, 64, 2}, {120, 128, 64, 2},  {121, 128, 64, 2}};

TEST(Rates, EachPrecisionFillsItsPipeAtThePublishedRate) {
  for (const Published& gpu : kPublished) {
    SCOPED_TRACE(gpu.sm_version);
    for (const Op& op : {Filling(gpu.float32, kFloat32), Filling(gpu.half2, kFloat16),
                         Filling(gpu.float64, kFloat64)}) {
      Sketch sketch{op};
      sketch.device.fp32_to_fp64_ratio = static_cast<uint32_t>(gpu.float32 / gpu.float64);
      EXPECT_THAT(Evidence(gpu.sm_version, sketch), HasSubstr("uses 90% of the peak rate for FP"));
    }
  }
}

TEST(Rates, APairOfFloatsCostsAsMuchAsTwo) {
  for (const char* opcode : {"FADD2", "FMUL2", "FFMA2"}) {
    EXPECT_THAT(Evidence(100, {Filling(64, kFloat32, opcode)}), HasSubstr("uses 90%"));
  }
}

TEST(Rates, HalvesShareTheLanesOfFloatsFromSm86) {
  EXPECT_THAT(Evidence(86, {Filling(64, kFloat32), Filling(32, kFloat16)}), HasSubstr("uses 90%"));
}

TEST(Rates, HalvesRunBesideFloatsBeforeSm86) {
  for (const uint32_t sm_version : {75, 80}) {
    EXPECT_THAT(Evidence(sm_version, {Filling(64, kFloat32), Filling(32, kFloat16)}),
                HasSubstr("uses 90%"));
  }
}

}  // namespace
}  // namespace warpline::advice
