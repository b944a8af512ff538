#include "attribution/model/apportion.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

namespace warpline::model {
namespace {

TEST(Apportion, SharesAddUpAndAreWithinOneOfExact) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<uint64_t> weights(1 + random() % 30);
    for (uint64_t& weight : weights) weight = random() % 3 == 0 ? 0 : random() % 1000;
    ++weights[0];
    const uint64_t total = random() % 1'000'000'000;
    const std::vector<uint64_t> shares = Apportion(total, weights);
    EXPECT_EQ(std::reduce(shares.begin(), shares.end()), total);
    const double sum = std::reduce(weights.begin(), weights.end());
    for (size_t i = 0; i < weights.size(); ++i) {
      EXPECT_LT(std::abs(1.0 * shares[i] - 1.0 * total * weights[i] / sum), 1);
    }
  }
}

TEST(Apportion, SharesEquallyWithoutWeights) {
  EXPECT_EQ(Apportion(9, std::vector<uint64_t>(3)), (std::vector<uint64_t>{3, 3, 3}));
}

TEST(Apportion, TakesWeightsWhoseSumOverflows) {
  EXPECT_EQ(Apportion(1000, std::vector<uint64_t>(2, uint64_t{1} << 63)),
            (std::vector<uint64_t>{500, 500}));
}

TEST(Portion, TakesItsShareOfManyOnes) {
  std::vector<Portion> portions = PortionsInTurn(std::vector<double>{1, 0, 9, 0});
  std::vector<uint64_t> taken(portions.size());
  for (int i = 0; i < 1000; ++i) {
    uint64_t left = 1;
    for (size_t j = 0; j < portions.size(); ++j) {
      const uint64_t part = portions[j].Of(left);
      taken[j] += part;
      left -= part;
    }
  }
  EXPECT_EQ(taken, (std::vector<uint64_t>{100, 0, 900, 0}));
}

TEST(Round, TamesWhatIsNoCount) {
  EXPECT_EQ(Round(NAN), 0);
  EXPECT_EQ(Round(-5), 0);
  EXPECT_EQ(Round(INFINITY), uint64_t{1} << 62);
}

}  // namespace
}  // namespace warpline::model
