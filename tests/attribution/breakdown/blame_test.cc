#include "attribution/breakdown/blame.h"

#include <elf.h>
#include <gtest/gtest.h>

#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

class TwoLoads : public testing::Test, public Scene {
 protected:
  TwoLoads() {
    Trace("Inlined", 1, 9000);
    Sample("Inlined", Pc("Inlined", Operation::kFloat32, "product"), 90, "long_scoreboard");
  }
  uint32_t Load(const char* mark) const { return Pc("Inlined", Operation::kGlobalLoad, mark); }
  Results Outer() const { return Analyze({.inline_view = InlineView::kOuter}); }
};

TEST_F(TwoLoads, TakeTheWaitFromTheLineThatUsesThem) {
  const Results results = Outer();
  EXPECT_TRUE(results.blame);
  EXPECT_EQ(CostOf(results, "product").time_ns, 9000);
  EXPECT_EQ(CostOf(results, "product").caused_ns, 0);
  EXPECT_EQ(CostOf(results, "first_fetch").caused_ns, 4500);
  const Kernel& kernel = results.kernels[0];
  ASSERT_EQ(kernel.lines[0].waits_for.size(), 2);
  const Wait wait = kernel.instructions.back().waits_for.at(0);
  EXPECT_EQ(kernel.instructions.at(wait.producer).opcode, "LDG");
}

TEST_F(TwoLoads, ShareItByExecutions) {
  Count("Inlined", "Inlined", Load("first_fetch"), 20);
  Count("Inlined", "Inlined", Load("second_fetch"), 10);
  const Results results = Outer();
  const Kernel& kernel = results.kernels[0];
  const Wait longest = kernel.lines[0].waits_for.at(0);
  EXPECT_EQ(&kernel.lines.at(longest.producer), MarkedLine(results, kernel, "first_fetch"));
  EXPECT_EQ(longest.time_ns, 6000);
}

TEST_F(TwoLoads, GiveMostOfItToTheUncoalescedOne) {
  const uint32_t neat = Load("first_fetch");
  const uint32_t strided = Load("second_fetch");
  Count("Inlined", "Inlined", neat, 1);
  Count("Inlined", "Inlined", strided, 1);
  recording::FunctionCounts& counts =
      recording.counts[{Key("Inlined"), {}, kFullGrid}].functions[Key("Inlined")];
  counts[recording::metric::kGlobalSectors] = {{neat, 4}, {strided, 32}};
  counts[recording::metric::kGlobalSectorsIdeal] = {{neat, 4}, {strided, 4}};
  EXPECT_EQ(CostOf(Outer(), "second_fetch").caused_ns, 8000);
}

TEST_F(TwoLoads, KeepNoneOnAnUnknownArchitecture) {
  std::string& image = recording.cubins[cubin_id];
  image[offsetof(Elf64_Ehdr, e_flags) + (image[EI_ABIVERSION] == 7 ? 0 : 1)] =
      static_cast<char>(250);
  const Results results = Outer();
  EXPECT_FALSE(results.blame);
  EXPECT_EQ(CostOf(results, "product").caused_ns, 9000);
  EXPECT_NE(WarningText(results, "blame_off").find("sm_250"), std::string::npos);
}

TEST_F(TwoLoads, LeaveAnExitedWarpsWaitToTheStore) {
  const uint32_t exit = Pcs("Inlined", Operation::kExit).at(0);
  Sample("Inlined", exit, 90, "drain");
  const auto caused_by_product = [&] { return CostOf(Outer(), "product").caused_ns; };
  EXPECT_EQ(caused_by_product(), 0) << "no store is known to have run";
  Count("Inlined", "Inlined", Pc("Inlined", Operation::kGlobalStore, "product"), 1);
  EXPECT_EQ(caused_by_product(), 4500);
}

TEST(Waits, OfExitedWarpsGoMostlyToTheScatteredStore) {
  Scene scene;
  scene.Trace("Divides", 1, 9000);
  scene.Sample("Divides", scene.Pcs("Divides", Operation::kExit).at(0), 90, "drain");
  const uint32_t neat = scene.Pc("Divides", Operation::kGlobalStore, "first_division");
  const uint32_t scattered = scene.Pc("Divides", Operation::kGlobalStore, "second_division");
  scene.Count("Divides", "Divides", neat, 1);
  scene.Count("Divides", "Divides", scattered, 1);
  auto& counts =
      scene.recording.counts[{scene.Key("Divides"), {}, kFullGrid}].functions[scene.Key("Divides")];
  counts[recording::metric::kGlobalSectors] = {{neat, 4}, {scattered, 32}};
  counts[recording::metric::kGlobalSectorsIdeal] = {{neat, 4}, {scattered, 4}};
  EXPECT_EQ(CostOf(scene.Analyze(), "second_division").caused_ns, 8000);
}

TEST(Waits, ForTheSchedulerGoToTheInstructionsThatIssued) {
  Scene scene;
  scene.Trace("Mixed", 1, 10'000);
  const uint32_t first = scene.Pc("Mixed", Operation::kGlobalLoad, "global_load");
  scene.Sample("Mixed", first, 60, "not_selected");
  scene.Sample("Mixed", scene.Pc("Mixed", Operation::kSharedLoad, "shared_load"), 10);
  scene.Sample("Mixed", scene.Pc("Mixed", Operation::kFloat32, "mix"), 30);
  const Results results = scene.Analyze();
  EXPECT_EQ(CostOf(results, "global_load").time_ns, 6000);
  EXPECT_EQ(CostOf(results, "global_load").caused_ns, 0);
  EXPECT_EQ(CostOf(results, "mix").caused_ns, 7500);
}

TEST(Waits, ForAPipeGoToItsUsersAlone) {
  const auto instruction = [](Operation operation, model::StallReason reason) {
    PlacedInstruction placed{.operation = operation, .cost = {.time = model::Time{100, 100}}};
    placed.cost.AddStall({.key = {.reason = reason}, .samples = 1});
    return placed;
  };
  std::vector<PlacedInstruction> code{
      instruction(Operation::kIntegerMultiply, model::kMathPipeThrottle),
      instruction(Operation::kFloat32, model::kSelected),
      instruction(Operation::kFloat64, model::kSelected)};
  BlamePooledWaits(code);
  EXPECT_EQ(code[0].cost.time.value().caused_ns, 0);
  EXPECT_EQ(code[1].cost.time.value().caused_ns, 200);
  EXPECT_EQ(code[2].cost.time.value().caused_ns, 100);
}

TEST(Waits, ForTheOnChipQueueGoToBankConflictsByTheirShareOfItsPasses) {
  const auto load = [](uint64_t passes) {
    PlacedInstruction placed{.operation = Operation::kSharedLoad,
                             .cost = {.time = model::Time{100, 100}}};
    placed.cost.AddStall({.key = {.reason = model::kMioThrottle}, .samples = 1});
    std::set<std::string> metrics;
    for (const model::MetricRow& row : model::kMetrics) metrics.emplace(row.recorded_as);
    placed.cost.counts = model::Counts::Zero(metrics);
    placed.cost.counts.Set(model::kSharedWavefronts, passes);
    placed.cost.counts.Set(model::kSharedWavefrontsIdeal, 1);
    return placed;
  };
  const auto caused_by_first = [](std::vector<PlacedInstruction> code) {
    BlamePooledWaits(code);
    return code[0].cost.time.value().caused_ns;
  };
  EXPECT_EQ(caused_by_first({load(7), load(1)}), 175) << "Six of eight passes are extra.";
  EXPECT_EQ(caused_by_first({load(1), load(1)}), 100);
  const PlacedInstruction uncounted{.operation = Operation::kSharedLoad};
  EXPECT_EQ(caused_by_first({load(7), load(1), uncounted}), 100) << "The share is unknown.";
}

TEST(Waits, GoToTheProducerWhoseKindFitsTheReason) {
  Scene scene;
  scene.Trace("Mixed", 1, 10'000);
  const uint32_t use = scene.Pc("Mixed", Operation::kFloat32, "mix");
  scene.Sample("Mixed", use, 70, "long_scoreboard");
  scene.Sample("Mixed", use, 20, "short_scoreboard");
  scene.Sample("Mixed", use, 10, "math_pipe_throttle");
  const Results results = scene.Analyze();
  EXPECT_EQ(CostOf(results, "global_load").caused_ns, 7000);
  EXPECT_EQ(CostOf(results, "shared_load").caused_ns, 2000);
  EXPECT_EQ(CostOf(results, "mix").caused_ns, 1000);
}

}  // namespace
}  // namespace warpline::attribution
