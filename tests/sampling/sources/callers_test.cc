// tests/callers/ follows callers from the program to the reports. These are the collector's parts.

#include "sampling/sources/callers/callers.h"

#include <alloca.h>

#include <set>
#include <thread>

#include "sampling/open_ranges.h"
#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

TEST(CallerWeightTest, WeightsAddUpAndFavourNoPlaceInALoop) {
  constexpr StackSchedule kSchedule{.exact_bits = 11, .most_bits = 7};
  constexpr uint64_t kLaunches = 20'000;
  for (uint64_t period = 1; period <= 16; ++period) {
    std::vector<double> by_place(period);
    for (uint64_t i = 0; i < kLaunches; ++i)
      by_place[i % period] += CallerWeight(i, kSchedule.OneIn(i));
    double sum = 0;
    for (const double weight : by_place) {
      EXPECT_NEAR(weight * static_cast<double>(period) / kLaunches, 1, 0.15) << period;
      sum += weight;
    }
    EXPECT_NEAR(sum, kLaunches, 32);
  }
}

TEST(CallerWeightTest, ABusyProcessReadsFewerStacksOfShortKernelsAndSingleCallers) {
  constexpr StackSchedule kUsual{.exact_bits = 11, .most_bits = 7};
  constexpr uint64_t kMany = 5000;
  const Selector selector({});
  KernelTable table(selector);
  Kernel& kernel = table.Get(0, 1, table.NameOf("scale"));
  const recording::Shape shape{{1, 1, 1}, {128, 1, 1}};
  for (int i = 0; i < 1000; ++i) table.AddLaunch(kernel, shape, true, false);
  Tally& tally = *table.FindTally(kernel, shape);
  EXPECT_EQ(OneInFor(tally, kUsual, 1000), 1);
  EXPECT_EQ(OneInFor(tally, kUsual, kMany), 16);
  tally.NoteSeveralCallers();
  EXPECT_EQ(OneInFor(tally, kUsual, kMany), 1);
  table.AddReading({.kernel = &kernel, .shape = shape, .ns = 30'000});
  EXPECT_EQ(OneInFor(tally, kUsual, kMany), 4);
  table.AddReading({.kernel = &kernel, .shape = shape, .ns = 90'000});
  EXPECT_EQ(OneInFor(tally, kUsual, kMany), 1);
}

TEST(PythonLayoutTest, OnlyKnownBuildsAreRead) {
  EXPECT_NE(FindPythonLayout("3.12.3 (main) [GCC]", 192), nullptr);
  EXPECT_NE(FindPythonLayout("3.13.0rc2 | packaged", 200), nullptr);
  EXPECT_EQ(FindPythonLayout("3.13.1 experimental free-threading build (main)", 216), nullptr);
  EXPECT_EQ(FindPythonLayout("3.14.0a3 (main)", 208), nullptr);
  EXPECT_EQ(FindPythonLayout("3.10.5+cinder (main)", 176), nullptr);
  EXPECT_EQ(FindPythonLayout("3.9.2 (default)", 176), nullptr);
  EXPECT_EQ(FindPythonLayout("3.15.0 (main)", 208), nullptr);
  EXPECT_EQ(FindPythonLayout("", 0), nullptr);
}

// Each bit of `path` chooses one of two lines, and frames take `padding` more bytes.
[[gnu::noinline]] uint64_t Descend(NativeStacks& stacks, unsigned path, size_t padding) {
  *static_cast<volatile char*>(alloca(padding + 1)) = 0;
  volatile uint64_t fingerprint = 0;
  if (path == 1) {
    fingerprint = stacks.Fingerprint();
  } else if (path % 2 == 0) {
    fingerprint = Descend(stacks, path / 2, padding);
  } else {
    fingerprint = ~Descend(stacks, path / 2, padding);
    fingerprint = ~fingerprint;
  }
  return fingerprint;
}

TEST(NativeStacksTest, AStackIsKnownAgainAndNeverTakenForAnother) {
  NativeStacks stacks(nullptr);
  const auto walk = [&] {
    std::vector<std::set<uint64_t>> by_path(64);
    std::set<uint64_t> all;
    for (const size_t padding : {0, 0, 64, 0, 4096}) {
      for (unsigned path = 1; path < by_path.size(); ++path) {
        const uint64_t fingerprint = Descend(stacks, path, padding);
        by_path[path].insert(fingerprint);
        all.insert(fingerprint);
        EXPECT_EQ(by_path[path].size(), 1) << path;
      }
    }
    EXPECT_EQ(all.size(), by_path.size() - 1);
  };
  std::thread other(walk);
  walk();
  other.join();
}

TEST(OpenRangesTest, SurviveDeepNestingAndPopsWithoutAPush) {
  PopOpenRange(nullptr);
  for (int i = 0; i < 100; ++i) PushOpenRange(nullptr, std::string(1000, 'a'));
  for (int i = 0; i < 99; ++i) PopOpenRange(nullptr);
  ASSERT_EQ(OpenRanges().size(), 1);
  EXPECT_EQ(OpenRanges()[0].name(), std::string(OpenRange().text.size(), 'a'));
  PopOpenRange(nullptr);
  EXPECT_THAT(OpenRanges(), IsEmpty());
}

class CallersTest : public SamplingTest {};

TEST_F(CallersTest, EveryLaunchOfSeveralThreadsHasASite) {
  Start();
  const App app;
  const auto launch = [&] { app.Launch("scale", {.times = 200}); };
  std::thread other(launch);
  launch();
  other.join();
  const Collected collected = Stop();
  std::map<recording::StackId, uint64_t> by_stack;
  for (const auto& [site, launches] : collected.process().gpus.at(0).sites)
    by_stack[site.caller.stack] += launches.count;
  EXPECT_THAT(by_stack,
              ElementsAre(testing::Pair(testing::_, 200), testing::Pair(testing::_, 200)));
}

}  // namespace
}  // namespace warpline::sampling
