#include "tests/emulate/kernels/operations.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <random>

#include "tests/emulate/harness.h"

namespace warpline::emulate {
namespace {

using operations::Bits;
using operations::Case;

uint32_t Reversed(uint32_t bits) {
  uint32_t reversed = 0;
  for (int i = 0; i < 32; ++i, bits >>= 1) reversed = reversed << 1 | (bits & 1);
  return reversed;
}

uint32_t Permuted(uint32_t a, uint32_t b, uint32_t selectors) {
  const auto bytes = std::bit_cast<std::array<uint8_t, 8>>(uint64_t{b} << 32 | a);
  return std::bit_cast<uint32_t>(std::array{bytes[selectors & 7], bytes[selectors >> 4 & 7],
                                            bytes[selectors >> 8 & 7], bytes[selectors >> 12 & 7]});
}

int Dot(int a, int b) {
  const auto x = std::bit_cast<std::array<int8_t, 4>>(a);
  const auto y = std::bit_cast<std::array<int8_t, 4>>(b);
  return x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3];
}

// The nearest float in the direction of `sign`.
float Rounded(double exact, int sign) {
  const auto nearest = static_cast<float>(exact);
  return (nearest - exact) * sign < 0 ? std::nextafter(nearest, sign * INFINITY) : nearest;
}

// To so many significant bits.
float Narrowed(double value, int bits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

std::vector<Case> RandomCases(std::mt19937_64& random) {
  // Numbers of every length, and the ones at which carries and signs turn.
  const auto integer = [&]() -> uint64_t {
    constexpr std::array<uint64_t, 6> kEdges{0,        1,          UINT32_MAX,
                                             1U << 31, UINT64_MAX, uint64_t{1} << 32};
    return random() % 5 == 0   ? kEdges[random() % kEdges.size()]
           : random() % 2 == 0 ? random()
                               : random() >> random() % 64;
  };
  const auto real = [&] {
    const double size = random() % 8 == 0
                            ? (random() % 8 + 1) / 2.0
                            : std::exp2(std::uniform_real_distribution(-6.0, 6.0)(random));
    return random() % 2 == 0 ? size : -size;
  };
  std::vector<Case> cases(256);
  for (Case& each : cases) {
    each = {integer(),
            integer(),
            real(),
            real(),
            static_cast<uint32_t>(integer()),
            static_cast<uint32_t>(integer()),
            static_cast<uint32_t>(integer()),
            static_cast<float>(real()),
            static_cast<float>(real())};
  }
  return cases;
}

class OperationsTest : public EmulationTest {
 protected:
  // A few cases are given a wrong result to expect, which shows that the kernel's check can fail.
  void Check(const std::string& kernel, const std::function<uint64_t(const Case&)>& on_host) {
    constexpr size_t kPlanted = 3;
    std::vector<Case> cases = RandomCases(random_);
    for (size_t i = 0; i < cases.size(); ++i)
      cases[i].expected = on_host(cases[i]) ^ (i < kPlanted ? 1 : 0);
    Run(kernel, Linear(1, cases.size()), device_.Upload(cases), device_.Allocate());
    const Sums stores = At("", "STG");
    EXPECT_FALSE(stores.unknown) << kernel;
    EXPECT_EQ(stores.of.at(recording::metric::kThreadsPredicatedOn), kPlanted) << kernel;
  }

  std::mt19937_64 random_{7};
};
INSTANTIATE_TEST_SUITE_P(Builds, OperationsTest,
                         testing::Values("operations_75", "operations_80", "operations_90",
                                         "operations_100", "operations_120"),
                         [](const auto& info) { return info.param; });

TEST_P(OperationsTest, GiveWhatTheHostComputes) {
#define PAIR(name, on_gpu, on_host)   \
  Check(#name, [](const Case& each) { \
    WARPLINE_INPUTS(each);            \
    return Bits(on_host);             \
  });
#define SAME(name, expression) PAIR(name, expression, expression)
  WARPLINE_OPERATIONS(SAME, PAIR)
#undef SAME
#undef PAIR
}

}  // namespace
}  // namespace warpline::emulate
