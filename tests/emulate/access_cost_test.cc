// What one access costs. The expected costs are those that an H100 gave for bench/counts/rules.cu.

#include "emulate/count/access_cost.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <utility>

namespace warpline::emulate {
namespace {

// The element that a lane accesses.
using Pattern = std::function<uint32_t(uint32_t lane)>;
// The actual cost and the ideal one.
using Cost = std::pair<uint32_t, uint32_t>;

Cost AsPair(AccessCost cost) { return {cost.actual, cost.ideal}; }

Pattern Stride(uint32_t stride, uint32_t first = 0) {
  return [=](uint32_t lane) { return first + lane * stride; };
}

Pattern SharedBy(uint32_t lanes) {
  return [=](uint32_t lane) { return lane / lanes; };
}

Lanes<uint64_t> Addresses(uint32_t bytes, const Pattern& pattern) {
  return Map([&](uint32_t lane) { return uint64_t{pattern(lane)} * bytes; });
}

Cost SharedLoad(uint32_t bytes, const Pattern& pattern, Mask lanes = kAllLanes) {
  return AsPair(SharedCost({Addresses(bytes, pattern), lanes, bytes, true}));
}

Cost SharedStore(uint32_t bytes, const Pattern& pattern) {
  return AsPair(SharedCost({Addresses(bytes, pattern), kAllLanes, bytes}));
}

Cost SharedAtomic(AtomicKind kind, const Pattern& pattern) {
  return AsPair(SharedCost({Addresses(4, pattern), kAllLanes, 4, false, kind}));
}

CopyCost Copy(bool bypasses_cache, const Pattern& from, const Pattern& to,
              Mask reading = kAllLanes) {
  return AsyncCopyCost({Addresses(16, from), reading, 16}, {Addresses(16, to), kAllLanes, 16},
                       bypasses_cache);
}

TEST(AccessCostTest, TwoGroupsOfAWideLoadShareAWavefrontIfTheirLanesAgreeInPairs) {
  EXPECT_EQ(SharedLoad(8, Stride(1)), Cost(2, 2));
  EXPECT_EQ(SharedLoad(8, SharedBy(2)), Cost(1, 1));
  EXPECT_EQ(SharedLoad(16, SharedBy(2)), Cost(2, 2));
  EXPECT_EQ(SharedLoad(8, [](uint32_t lane) { return lane / 4 * 2 + lane % 2; }), Cost(1, 1));
  EXPECT_EQ(SharedLoad(8, [](uint32_t lane) { return lane % 16; }), Cost(2, 2));
}

TEST(AccessCostTest, EachHalfOfTheWarpIsJudgedByItself) {
  EXPECT_EQ(SharedLoad(16, [](uint32_t lane) { return lane < 16 ? lane / 2 : lane; }), Cost(3, 3));
}

TEST(AccessCostTest, TheGroupsOfAStoreNeverShareAWavefront) {
  EXPECT_EQ(SharedStore(8, SharedBy(2)), Cost(2, 2));
  EXPECT_EQ(SharedStore(16, SharedBy(2)), Cost(4, 4));
}

TEST(AccessCostTest, TheIdealIsWhatTheBytesOfTheActiveLanesFill) {
  EXPECT_EQ(SharedLoad(16, Stride(1), 0x01010101), Cost(4, 1));
}

TEST(AccessCostTest, AtomicsOnOneWordTakeTurnsUnlessTheyOnlyCount) {
  EXPECT_EQ(SharedAtomic(kPlainAtomic, SharedBy(4)), Cost(4, 1));
  EXPECT_EQ(SharedAtomic(kCountingAtomic, SharedBy(4)), Cost(1, 1));
  EXPECT_EQ(SharedAtomic(kCountingAtomic, Stride(2)), Cost(2, 1));
  EXPECT_EQ(SharedAtomic(kCompareAndSwap, SharedBy(4)), Cost(8, 2));
}

TEST(AccessCostTest, ACopyThroughTheCacheHasTheConflictsOfItsWorseSide) {
  EXPECT_EQ(AsPair(Copy(false, Stride(1), Stride(1)).shared), Cost(4, 4));
  EXPECT_EQ(AsPair(Copy(false, Stride(2), Stride(1)).shared), Cost(8, 4));
  EXPECT_EQ(AsPair(Copy(false, Stride(1), Stride(8)).shared), Cost(32, 4));
}

TEST(AccessCostTest, ACopyPastTheCacheTakesAWavefrontForEachLineThatItMoves) {
  const Pattern swizzled = [](uint32_t lane) { return lane ^ (lane / 8); };
  const Pattern short_rows = [](uint32_t lane) { return lane / 4 * 32 + lane % 4; };
  EXPECT_EQ(AsPair(Copy(true, Stride(1), swizzled).shared), Cost(4, 4));
  EXPECT_EQ(AsPair(Copy(true, short_rows, Stride(1)).shared), Cost(8, 4));
  EXPECT_EQ(AsPair(Copy(true, short_rows, Stride(1)).global), Cost(16, 16));
}

TEST(AccessCostTest, ACopyOfZerosReadsNothing) {
  for (const bool bypasses_cache : {false, true}) {
    const CopyCost cost = Copy(bypasses_cache, Stride(1), Stride(1), 0);
    EXPECT_EQ(AsPair(cost.global), Cost(0, 0));
    EXPECT_EQ(AsPair(cost.shared), Cost(4, 4));
  }
}

// Accesses of so few patterns that most are like an earlier one, or differ from it in one respect.
class CostCacheTest : public testing::Test {
 protected:
  static constexpr int kAccesses = 50'000;

  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  Lanes<uint64_t> SomeAddresses(uint32_t bytes, bool may_be_far_apart) {
    const uint64_t first = OneOf<uint64_t>({0, 1, 2, 4, 64, 4096});
    const uint64_t stride = OneOf<uint64_t>({1, 1, 2, may_be_far_apart ? uint64_t{1} << 32 : 0});
    const uint32_t swizzle = OneOf({0, 3});
    return Map(
        [&](uint32_t lane) { return (first + (lane ^ (lane / 8 & swizzle)) * stride) * bytes; });
  }

  CostCache cache_;

 private:
  std::mt19937 random_;
};

TEST_F(CostCacheTest, GivesWhatCountingAnAccessWould) {
  for (int i = 0; i < kAccesses; ++i) {
    const uint32_t bytes = OneOf({1, 4, 16});
    const bool is_shared = OneOf({false, true});
    const Lanes<uint64_t> addresses = SomeAddresses(bytes, !is_shared);
    const Access access{addresses, OneOf({kAllLanes, Mask{0xff0}}), bytes, OneOf({false, true}),
                        OneOf<std::optional<AtomicKind>>({{}, kPlainAtomic, kCompareAndSwap})};
    ASSERT_EQ(AsPair(cache_.Of(access, is_shared)),
              AsPair(is_shared ? SharedCost(access) : GlobalCost(access)));
  }
}

TEST_F(CostCacheTest, GivesWhatCountingACopyWould) {
  for (int i = 0; i < kAccesses; ++i) {
    const bool bypasses_cache = OneOf({false, true});
    const uint32_t bytes = bypasses_cache ? 16 : OneOf({4, 16});
    const Lanes<uint64_t> from = SomeAddresses(bytes, true);
    const Lanes<uint64_t> to = SomeAddresses(bytes, false);
    const Access source{from, OneOf({kAllLanes, Mask{0xff0}, Mask{0}}), bytes};
    const Access destination{to, kAllLanes, bytes};
    const CopyCost cached = cache_.OfCopy(source, destination, bypasses_cache);
    const CopyCost counted = AsyncCopyCost(source, destination, bypasses_cache);
    ASSERT_EQ(AsPair(cached.global), AsPair(counted.global));
    ASSERT_EQ(AsPair(cached.shared), AsPair(counted.shared));
  }
}

}  // namespace
}  // namespace warpline::emulate
