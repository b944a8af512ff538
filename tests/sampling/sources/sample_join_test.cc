#include "sampling/sources/counters/sample_join.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "sampling/sources/counters/waiting_windows.h"

namespace warpline::sampling {
namespace {

using recording::FunctionKey;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

// A window of samples of 10 us each, and the trace of the same time. Times are in microseconds.
class JoinTest : public testing::Test {
 protected:
  static constexpr uint64_t kUs = 1000;
  static constexpr uint64_t kOriginNs = uint64_t{1} << 60;

  JoinTest() {
    for (uint64_t us = 0; us < 10'000; us += 10) {
      samples_.push_back({Ns(us), Ns(us + 10), {0, 0, 0, 0, 0, std::nullopt}});
    }
  }

  static uint64_t Ns(uint64_t us) { return kOriginNs + us * kUs; }

  // Work that the counters see: it reads `rate` bytes and as many L2 sectors in a nanosecond, and
  // keeps the tensor pipe half busy.
  void Count(uint64_t start_us, uint64_t end_us, double rate) {
    for (cuda::PmSample& sample : samples_) {
      const uint64_t from_ns = std::max(sample.start_ns, Ns(start_us));
      const uint64_t to_ns = std::min(sample.end_ns, Ns(end_us));
      if (from_ns >= to_ns) continue;
      const auto ns = static_cast<double>(to_ns - from_ns);
      for (const auto& [counter, more] :
           {std::pair(cuda::kSmActiveCycles, ns), std::pair(cuda::kDramReadBytes, rate * ns),
            std::pair(cuda::kL2Sectors, rate * ns), std::pair(cuda::kTensorPercent, ns / 200)}) {
        sample.values[counter] = sample.values[counter].value_or(0) + more;
      }
    }
  }

  void Trace(const FunctionKey* kernel, uint64_t start_us, uint64_t end_us) {
    news_.work.emplace_back(0, FinishedWork{Ns(start_us), Ns(end_us), kernel});
  }

  void Run(const FunctionKey* kernel, uint64_t start_us, uint64_t end_us, double rate) {
    Count(start_us, end_us, rate);
    Trace(kernel, start_us, end_us);
  }

  std::map<FunctionKey, recording::KernelCounters> Joined(bool is_last = true) {
    windows_.Add(0, samples_);
    windows_.Settle(news_, join_);
    return join_.Take(is_last);
  }

  const FunctionKey first_{1, "first"};
  const FunctionKey second_{1, "second"};
  std::vector<cuda::PmSample> samples_;
  WorkTrace::News news_;
  WaitingWindows windows_;
  SampleJoin join_;
};

TEST_F(JoinTest, ALaunchAmidIdleTimeGetsAllThatItMoved) {
  Run(&first_, 103, 128, 100);
  EXPECT_EQ(Joined().at(first_), (recording::KernelCounters{.ns = 25'000,
                                                            .samples = 3,
                                                            .launch_millionths = 1'000'000,
                                                            .dram_read_bytes = 2'500'000,
                                                            .dram_written_bytes = 0,
                                                            .l2_sectors = 2'500'000,
                                                            .l1_sectors = std::nullopt,
                                                            .tensor_busy_ns = 12'500}));
}

TEST_F(JoinTest, ShortLaunchesOfOneKernelMayShareSamples) {
  for (uint64_t us = 100; us < 500; us += 4) Run(&first_, us, us + 3, 100);
  const recording::KernelCounters counters = Joined().at(first_);
  EXPECT_EQ(counters.ns, 300 * kUs);
  EXPECT_EQ(counters.dram_read_bytes, 100 * counters.ns);
  EXPECT_EQ(counters.l2_sectors, 100 * counters.ns);
}

TEST_F(JoinTest, NeighboursLoseTheSampleThatTheyShare) {
  Run(&first_, 100, 305, 100);
  Run(&second_, 305, 500, 7);
  const auto joined = Joined();
  EXPECT_EQ(joined.at(first_).ns, 200 * kUs);
  EXPECT_EQ(joined.at(first_).dram_read_bytes, 100 * (200 * kUs));
  EXPECT_EQ(joined.at(second_).dram_read_bytes, 7 * (190 * kUs));
}

TEST_F(JoinTest, KernelsThatAlternateMustBeLong) {
  for (uint64_t us = 100; us < 9000; us += 152) {
    Run(&first_, us, us + 100, 100);
    Run(&second_, us + 101, us + 151, 7);
  }
  EXPECT_THAT(Joined(), ElementsAre(Key(first_)));
}

TEST_F(JoinTest, NoPartIsUsedOfALaunchThatOverlapsOtherWork) {
  Run(&first_, 100, 1000, 100);
  Run(nullptr, 990, 1100, 1000);
  Run(&second_, 2000, 3000, 7);
  Run(&second_, 2900, 4000, 7);
  EXPECT_THAT(Joined(), IsEmpty());
}

TEST_F(JoinTest, ALongLaunchThatIsTracedLastSpoilsAllThatItCovers) {
  Run(&first_, 200, 400, 100);
  Run(&first_, 600, 800, 100);
  Run(&first_, 2000, 2100, 50);
  Run(&second_, 100, 1000, 7);
  const auto joined = Joined();
  ASSERT_THAT(joined, ElementsAre(Key(first_)));
  EXPECT_EQ(joined.at(first_).dram_read_bytes, 50 * (100 * kUs));
}

TEST_F(JoinTest, TooLittleTimeGivesNothing) {
  Run(&first_, 103, 110, 100);
  EXPECT_THAT(Joined(), IsEmpty());
}

TEST_F(JoinTest, ALaunchIsLeftOutIfTheSmsFellIdleInIt) {
  Count(100, 400, 100);
  Count(450, 700, 3);  // Another process has its turn.
  Trace(&first_, 100, 700);
  EXPECT_THAT(Joined(), IsEmpty());
}

TEST_F(JoinTest, ALaunchIsLeftOutIfTheClocksDisagree) {
  Count(108, 158, 100);
  Trace(&first_, 96, 146);
  EXPECT_THAT(Joined(), IsEmpty());
}

TEST_F(JoinTest, FiguresAreGivenOnceAndEarlyOnlyWhenThereAreMany) {
  Run(&first_, 100, 8100, 100);
  Run(&second_, 9000, 9100, 7);
  EXPECT_THAT(Joined(/*is_last=*/false), ElementsAre(Key(first_)));
  EXPECT_THAT(join_.Take(/*is_last=*/true), ElementsAre(Key(second_)));
}

TEST_F(JoinTest, AWindowWaitsForTheBuffersThatWereOut) {
  Run(&first_, 100, 300, 100);
  Run(&second_, 1000, 1200, 100);
  news_.buffers_out = 2;
  news_.buffers_back = 1;
  EXPECT_THAT(Joined(), IsEmpty());
  windows_.Settle({.work = {{0, {Ns(50), Ns(400)}}}, .buffers_out = 5, .buffers_back = 2}, join_);
  EXPECT_THAT(join_.Take(true), ElementsAre(Key(second_)));
}

TEST_F(JoinTest, AHoleInTheTraceSpoilsTheWindowsThatWait) {
  Run(&first_, 100, 300, 100);
  news_.has_holes = true;
  EXPECT_THAT(Joined(), IsEmpty());
}

TEST_F(JoinTest, TheOldestWindowIsGivenUpWhenTooManyWait) {
  Run(&first_, 100, 300, 100);
  windows_.Add(0, samples_);
  for (size_t i = 0; i < WaitingWindows::kMostWindows; ++i) windows_.Add(0, {samples_.back()});
  windows_.Settle(news_, join_);
  EXPECT_THAT(join_.Take(true), IsEmpty());
}

}  // namespace
}  // namespace warpline::sampling
