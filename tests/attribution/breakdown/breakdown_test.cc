#include <gtest/gtest.h>

#include <random>

#include "attribution/attribute.h"
#include "attribution/projection/project.h"
#include "tests/attribution/scene.h"
#include "tests/recording/random_recording.h"

namespace warpline::attribution {
namespace {

TEST(Lines, EachViewPicksItsFrame) {
  Scene scene;
  scene.Trace("Inlined", 1, 4000);
  scene.Sample("Inlined", scene.Pc("Inlined", Operation::kGlobalLoad, "first_fetch"), 30);
  scene.Sample("Inlined", scene.Pc("Inlined", Operation::kGlobalLoad, "second_fetch"), 10);

  EXPECT_EQ(CostOf(scene.Analyze(), "fetch").time_ns, 4000);
  const Results outer = scene.Analyze({.inline_view = InlineView::kOuter});
  EXPECT_EQ(CostOf(outer, "first_fetch").time_ns, 3000);
  EXPECT_EQ(CostOf(outer, "second_fetch").time_ns, 1000);
  const Results leaf = scene.Analyze({.inline_view = InlineView::kLeaf});
  const Line& line = leaf.kernels.at(0).lines.at(0);
  EXPECT_EQ(line.function, "__ldcg");
  EXPECT_FALSE(leaf.files.at(line.location.value().file).is_user_code);
}

TEST(Lines, OneWithCountsAndNoSampleIsListed) {
  Scene scene;
  scene.Trace("Inlined", 1, 4000);
  scene.Sample("Inlined", scene.Pc("Inlined", Operation::kGlobalLoad, "fetch"), 1);
  scene.Count("Inlined", "Inlined", scene.Pc("Inlined", Operation::kGlobalStore, "product"), 5);
  const Results results = scene.Analyze();
  const Counts counts = CostOf(results, "product").counts.value();
  EXPECT_EQ(counts.threads_predicated_on, 160);
  EXPECT_EQ(counts.global_sectors, 0);
  EXPECT_FALSE(counts.shared_wavefronts) << "It was not collected, so it is unknown.";
  EXPECT_EQ(CostOf(results, "fetch").counts.value().instructions, 0);
  EXPECT_EQ(results.kernels[0].why_uncounted, "");
}

TEST(Lines, CodeWithoutThemStaysUnderItsName) {
  Scene scene("bare");
  scene.Trace("Inlined", 1, 4000);
  scene.Sample("Inlined", 16, 9);
  const Results results = scene.Analyze();
  EXPECT_EQ(results.kernels.at(0).lines.at(0).function, "Inlined");
  EXPECT_NE(results.kernels[0].why_no_lines.find("-lineinfo"), std::string::npos);
  EXPECT_NE(WarningText(results, "no_line_info").find("-lineinfo"), std::string::npos);
}

class Division : public testing::Test, public Scene {
 protected:
  Division() {
    Trace("Divides", 1, 4000);
    const symbolize::Subroutine& helper = cubin->FindFunction("Divides")->subroutines.at(0);
    for (uint32_t i = 0; i < 40; ++i) Sample("Divides", helper.begin + 16 * i, 1);
  }
  uint32_t Call(const char* mark) const { return Pc("Divides", Operation::kCall, mark); }
};

TEST_F(Division, IsChargedToItsCallersByTheirCounts) {
  Count("Divides", "Divides", Call("first_division"), 30);
  Count("Divides", "Divides", Call("second_division"), 10);
  for (const InlineView view : {InlineView::kUser, InlineView::kLeaf, InlineView::kOuter}) {
    const Results results = Analyze({.inline_view = view});
    EXPECT_EQ(CostOf(results, "first_division").time_ns, 3000);
    EXPECT_EQ(CostOf(results, "second_division").time_ns, 1000);
    EXPECT_NE(results.kernels[0].instructions.back().helper.find("div"), std::string::npos);
  }
}

TEST_F(Division, WithoutCountsFollowsTheSamplesAtItsCalls) {
  Sample("Divides", Call("second_division"), 60);
  EXPECT_EQ(CostOf(Analyze(), "second_division").samples, 100);
}

TEST(Clone, KeepsItsOwnLineButForTheOuterView) {
  Scene scene;
  scene.Trace("Left", 1, 4000);
  scene.Sample("Left", scene.Pc("Left", Operation::kSpecialFunction, "shared_body"), 8);
  EXPECT_EQ(CostOf(scene.Analyze(), "shared_body").time_ns, 4000);
  EXPECT_EQ(CostOf(scene.Analyze({.inline_view = InlineView::kOuter}), "left_call").time_ns, 4000);
}

class SharedFunction : public testing::Test, public Scene {
 protected:
  SharedFunction() : Scene("debug") { Sample("Shared", 0, 4000); }
  uint64_t SamplesOf(const char* kernel) const {
    return KernelNamed(Analyze(), kernel).cost.samples;
  }
};

TEST_F(SharedFunction, GoesOnlyToKernelsThatCallIt) {
  Launch("Left", 1);
  Launch("Inlined", 1);
  const Results results = Analyze({.inline_view = InlineView::kOuter});
  EXPECT_EQ(results.kernels.size(), 2);
  EXPECT_NEAR(CostOf(results, "left_call").time_ns, 40'960, 2'500)
      << "Its cycles count towards the estimate.";
  EXPECT_EQ(results.kernels[0].functions.at(1).mangled_name, "Shared");
}

TEST_F(SharedFunction, IsSharedByCountsTimesLaunches) {
  Launch("Left", 6);
  Launch("Right", 1);
  Count("Left", "Shared", 0, 10);
  Count("Right", "Shared", 0, 20);
  EXPECT_EQ(SamplesOf("Left"), 3000);
  EXPECT_EQ(SamplesOf("Right"), 1000);
}

TEST_F(SharedFunction, WithoutCountsIsSharedByTheKernelsTimes) {
  Trace("Left", 1, 10'000);
  Trace("Right", 1, 30'000);
  EXPECT_EQ(SamplesOf("Right"), 3000);
}

TEST_F(SharedFunction, StaysInTheTotalsWithNoCaller) { EXPECT_EQ(SamplesOf("Shared"), 4000); }

class Namesakes : public testing::Test, public Scene {
 protected:
  void SampleSecondCubin(uint64_t samples) {
    recording.cubins[2] = recording.cubins[1];
    cubin_id = 2;
    Sample("Left", 0, samples);
  }
  void TraceByName(uint64_t ns) {
    cubin_id = recording::kUnknownCubin;
    Trace("Left", 1, ns);
  }
};

TEST_F(Namesakes, LaunchKnownByNameJoinsItsSamples) {
  Sample("Left", 0, 10);
  TraceByName(4000);
  const Results results = Analyze();
  ASSERT_EQ(results.kernels.size(), 1);
  EXPECT_EQ(results.kernels[0].cost.time_ns, 4000);
  EXPECT_EQ(results.kernels[0].cost.samples, 10);
}

TEST_F(Namesakes, LaunchKnownByNameFindsItsCubinWithoutSamples) {
  TraceByName(4000);
  EXPECT_TRUE(Analyze().kernels.at(0).resources);
}

TEST_F(Namesakes, InDifferentCubinsStayApart) {
  Sample("Left", 0, 10);
  Trace("Left", 1, 1000);
  SampleSecondCubin(30);
  Trace("Left", 2, 1000);
  const Results results = Analyze();
  ASSERT_EQ(results.kernels.size(), 2);
  EXPECT_EQ(results.kernels[0].cost.samples, 30);
  EXPECT_NE(results.kernels[0].short_name, results.kernels[1].short_name);
  EXPECT_EQ(results.files.size(), 1) << "Both were built from one file.";
}

TEST_F(Namesakes, ShareAmbiguousLaunchesAsAnEstimate) {
  Sample("Left", 0, 10);
  SampleSecondCubin(30);
  TraceByName(4000);
  const Results results = Analyze();
  EXPECT_EQ(results.time_ns, 4000);
  EXPECT_EQ(results.kernels.at(0).cost.time_ns, 3000);
  EXPECT_EQ(results.kernels[0].time_source, TimeSource::kEstimate);
  EXPECT_FALSE(results.kernels[0].launches);
}

TEST(Filter, IsAnUnanchoredSearch) {
  Scene scene;
  scene.Trace("Left", 1, 1000);
  scene.Trace("Right", 1, 2000);
  EXPECT_EQ(scene.Analyze({.kernel = "ef"}).time_ns, 1000);
  EXPECT_NE(WarningText(scene.Analyze({.kernel = "Up"}), "no_kernels").find("`Up`"),
            std::string::npos);
  EXPECT_FALSE(Attribute(scene.recording, {.kernel = "("}).ok());
}

TEST(Property, RandomSamplesAndCountsAllArriveAndAddUp) {
  const std::array reasons{"selected", "long_scoreboard", "short_scoreboard", "wait"};
  for (uint64_t seed = 0; seed < 18; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    Scene scene(std::array{"lines", "debug", "bare"}[seed % 3]);
    uint64_t samples = 0;
    uint64_t executions = 0;
    for (const symbolize::Function& function : scene.cubin->functions()) {
      if (function.is_kernel) scene.Trace(function.name, 1 + random() % 3, random() % 1'000'000);
      const bool counted = function.is_kernel && random() % 2 == 0;
      // Some lie past the function's end.
      for (uint32_t pc = 0; pc < function.code.size() + 32; pc += 16 * (1 + random() % 4)) {
        const uint64_t count = random() % 50;
        scene.Sample(function.name, pc, count, reasons[random() % reasons.size()]);
        samples += count;
        if (counted) scene.Count(function.name, function.name, pc, count);
        if (counted) executions += count;
      }
    }
    const Results results = scene.Analyze({.inline_view = static_cast<InlineView>(seed / 3 % 3)});
    EXPECT_EQ(results.samples, samples);
    for (const Kernel& kernel : results.kernels) {
      executions -= kernel.cost.counts.value_or(Counts{}).instructions;
      for (const Line& line : kernel.lines) {
        EXPECT_NEAR(line.cost.time_ns,
                    1.0 * kernel.cost.time_ns * line.cost.samples / kernel.cost.samples, 1);
      }
    }
    EXPECT_EQ(executions, 0);
  }
}

TEST(Property, ArbitraryRecordingsAddUp) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    ExpectToAddUp(Project(Attribute(recording::RandomRecording(seed), {}).value()));
  }
}

}  // namespace
}  // namespace warpline::attribution
