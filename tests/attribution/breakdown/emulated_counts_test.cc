#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

using recording::UnknownCounts;
using testing::ElementsAre;
using Cause = UnknownCounts::Cause;

TEST(CountedLaunch, IsOfTheShapeThatTookTheMostTime) {
  Scene scene;
  scene.Trace("Left", 1, 9000, kFullGrid);
  scene.Trace("Left", 5, 1000, kOneBlock);
  scene.Emulate("Left", 1, kOneBlock);
  EXPECT_EQ(scene.Analyze().kernels.at(0).counted_shape.value().grid[0], 1);

  scene.Emulate("Left", 8000, kFullGrid).launches = 3;
  const Kernel kernel = scene.Analyze().kernels.at(0);
  EXPECT_EQ(kernel.counted_shape.value().grid[0], 1000);
  EXPECT_EQ(kernel.counts_source, CountsSource::kEmulated);
  EXPECT_EQ(kernel.counted_launches, 3);
  EXPECT_EQ(kernel.why_uncounted, "");
}

TEST(CountedLaunch, IsTheHardwaresOnlyIfItHasThatShape) {
  Scene scene;
  scene.Trace("Left", 1, 9000, kFullGrid);
  scene.Count("Left", "Left", 0, 7);
  scene.Emulate("Left", 8000, kFullGrid);
  scene.Emulate("Left", 1, kOneBlock);
  const Kernel kernel = scene.Analyze().kernels.at(0);
  EXPECT_EQ(kernel.counts_source, CountsSource::kHardware);
  EXPECT_EQ(kernel.cost.counts.value().instructions, 7);

  scene.Trace("Left", 50, 1000, kOneBlock);
  EXPECT_EQ(scene.Analyze().kernels.at(0).counts_source, CountsSource::kEmulated);
}

class UnknownCountsOfMixed : public testing::Test, public Scene {
 protected:
  UnknownCountsOfMixed() { Trace("Mixed", 1, 9000); }

  void MakeUnknown(uint32_t pc, uint8_t parts, Cause cause = Cause::kDeviceData) {
    launch_.unknown[Key("Mixed")][pc] = {.parts = parts, .cause = cause, .origin_pc = global_load_};
  }

  recording::CountedLaunch& launch_ = Emulate("Mixed", 10);
  const uint32_t global_load_ = Pc("Mixed", Operation::kGlobalLoad, "global_load");
  const uint32_t shared_load_ = Pc("Mixed", Operation::kSharedLoad, "shared_load");
  const uint32_t store_ = Pc("Mixed", Operation::kGlobalStore, "mix");
};

TEST_F(UnknownCountsOfMixed, OfOneInstructionHideItsLineAndTheTotalsButNoOtherLine) {
  MakeUnknown(store_, UnknownCounts::kExecutions);
  const Results results = Analyze();
  const Kernel& kernel = results.kernels.at(0);
  EXPECT_FALSE(CostOf(results, "mix").counts);
  EXPECT_FALSE(kernel.cost.counts);
  EXPECT_GE(CostOf(results, "global_load").counts.value().instructions, 10);
  EXPECT_EQ(kernel.counts_source, CountsSource::kEmulated);
  EXPECT_TRUE(kernel.counted_shape);
  EXPECT_EQ(kernel.why_uncounted, "");
  EXPECT_EQ(std::ranges::count_if(kernel.call_sites,
                                  [](const CallSite& site) { return !site.cost.counts; }),
            1);
}

TEST_F(UnknownCountsOfMixed, NameTheLineThatTheyDependOn) {
  MakeUnknown(store_, UnknownCounts::kExecutions);
  const Results results = Analyze();
  const Line& load = *MarkedLine(results, results.kernels.at(0), "global_load");
  const Dependence found = MarkedLine(results, results.kernels.at(0), "mix")->depends_on.value();
  EXPECT_EQ(found.kind, "device_data");
  EXPECT_EQ(found.location.value().line, load.location.value().line);
  EXPECT_EQ(found.text, "the data loaded on line " + std::to_string(load.location.value().line));
  EXPECT_FALSE(load.depends_on);
}

TEST_F(UnknownCountsOfMixed, HaveAKindForEachCause) {
  std::vector<std::string> kinds;
  for (int cause = 0; cause <= static_cast<int>(Cause::kLongLoop); ++cause) {
    MakeUnknown(store_, UnknownCounts::kAccesses, static_cast<Cause>(cause));
    const Results results = Analyze();
    kinds.push_back(MarkedLine(results, results.kernels.at(0), "mix")->depends_on.value().kind);
  }
  EXPECT_THAT(kinds, ElementsAre("device_data", "shared_data", "other_threads", "wait",
                                 "hardware_state", "instruction", "call", "long_loop"));
}

TEST_F(UnknownCountsOfMixed, OfAnAccessHideOnlyTheFieldsOfItsMemory) {
  MakeUnknown(shared_load_, UnknownCounts::kAccesses);
  MakeUnknown(store_, UnknownCounts::kAccesses);
  const Results results = Analyze();
  const Counts shared = CostOf(results, "shared_load").counts.value();
  EXPECT_FALSE(shared.shared_wavefronts || shared.shared_wavefronts_ideal);
  EXPECT_EQ(shared.global_sectors, 0);
  const Counts global = CostOf(results, "mix").counts.value();
  EXPECT_FALSE(global.global_requests || global.global_sectors || global.global_sectors_ideal);
  EXPECT_EQ(global.shared_wavefronts, 0);
  EXPECT_EQ(global.threads_predicated_on, 32 * global.instructions);
  EXPECT_FALSE(results.kernels.at(0).cost.counts.value().global_sectors);
}

TEST_F(UnknownCountsOfMixed, OfAGuardHideOnlyTheThreadsThatItLetsThrough) {
  MakeUnknown(store_, UnknownCounts::kPredication);
  const Counts counts = CostOf(Analyze(), "mix").counts.value();
  EXPECT_FALSE(counts.predication_known);
  EXPECT_EQ(counts.threads_predicated_on, 0);
  EXPECT_FALSE(counts.divergent_branches);
  EXPECT_EQ(counts.threads, 32 * counts.instructions);
}

TEST(UnknownExecutions, LeaveALoadItsPartOfAWait) {
  Scene scene;
  scene.Trace("Inlined", 1, 9000);
  scene.Sample("Inlined", scene.Pc("Inlined", Operation::kFloat32, "product"), 90,
               "long_scoreboard");
  const uint32_t load = scene.Pc("Inlined", Operation::kGlobalLoad, "second_fetch");
  scene.Emulate("Inlined", 1000).unknown[scene.Key("Inlined")][load].parts =
      UnknownCounts::kExecutions;
  const Results results = scene.Analyze({.inline_view = InlineView::kOuter});
  EXPECT_EQ(CostOf(results, "first_fetch").caused_ns, 4500);
  EXPECT_EQ(CostOf(results, "second_fetch").caused_ns, 4500);
}

TEST(UnknownExecutions, OfACallReachItsRoutineButNotACallerThatNeverCalled) {
  Scene scene;
  scene.Trace("Divides", 1, 9000);
  recording::CountedLaunch& launch = scene.Emulate("Divides", 10);
  const uint32_t unmade = scene.Pc("Divides", Operation::kCall, "first_division");
  const uint32_t unknown = scene.Pc("Divides", Operation::kCall, "second_division");
  for (auto& [metric, by_pc] : launch.functions[scene.Key("Divides")]) by_pc.erase(unmade);
  launch.unknown[scene.Key("Divides")][unknown].parts = UnknownCounts::kExecutions;
  scene.Sample("Divides", scene.cubin->FindFunction("Divides")->subroutines.at(0).begin, 90,
               "wait");

  const Results results = scene.Analyze();
  EXPECT_TRUE(CostOf(results, "first_division").counts);
  EXPECT_EQ(CostOf(results, "second_division").samples, 90);
  for (const Instruction& instruction : results.kernels.at(0).instructions) {
    EXPECT_TRUE(instruction.helper.empty() || !instruction.cost.counts);
  }
}

TEST(UnknownExecutions, DoNotRuleOutThatAKernelCalledASharedFunction) {
  Scene scene("debug");
  scene.Trace("Left", 1, 100'000);
  scene.Trace("Right", 1, 100'000);
  scene.Sample("Shared", 0, 1000, "wait");
  scene.Count("Right", "Shared", 0, 50);
  recording::CountedLaunch& left = scene.Emulate("Left", 10);
  EXPECT_EQ(KernelNamed(scene.Analyze(), "Left").cost.samples, 0);

  const uint32_t call = scene.Pc("Left", Operation::kCall, "left_call");
  left.unknown[scene.Key("Left")][call].parts = UnknownCounts::kExecutions;
  EXPECT_EQ(KernelNamed(scene.Analyze(), "Left").cost.samples, 500);
}

TEST(KernelWithoutSamples, RanksItsLinesByTraffic) {
  Scene scene;
  scene.Trace("Mixed", 1, 9000);
  recording::FunctionCounts& counts = scene.Emulate("Mixed", 10).functions[scene.Key("Mixed")];
  counts[recording::metric::kSharedWavefronts]
        [scene.Pc("Mixed", Operation::kSharedLoad, "shared_load")] = 320;
  counts[recording::metric::kGlobalSectors][scene.Pc("Mixed", Operation::kGlobalStore, "mix")] =
      160;
  const Results results = scene.Analyze();
  const Kernel& kernel = results.kernels.at(0);
  EXPECT_EQ(kernel.lines.at(0).cost.time_ns, 9000);
  EXPECT_EQ(&kernel.lines.at(1), MarkedLine(results, kernel, "shared_load"));
  EXPECT_EQ(&kernel.lines.at(2), MarkedLine(results, kernel, "mix"));
}

}  // namespace
}  // namespace warpline::attribution
