// The faults of kernels that waste no request: they fetch too little at once, or the same again, or
// leave a unit idle.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/advice/sketch.h"

namespace warpline::advice {
namespace {

using enum Operation;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::vector<std::string> Kinds(const Sketch& sketch) {
  std::vector<std::string> kinds;
  for (const Finding& finding : sketch.Advised().findings) kinds.push_back(finding.kind);
  return kinds;
}

Finding Top(const Sketch& sketch) { return sketch.Advised().findings.at(0); }

// Its warps wait for each load as long as an idle GPU needs, and memory is 40% busy.
Sketch LoadsOfHalves() {
  Sketch sketch{{0, kGlobalLoad, 10, {}, 2, 2}, {1, kFloat32, 10, {{"long_scoreboard", 94}}}};
  sketch.Study(0, {.fresh = 1, .distinct = 1});
  sketch.ops[0].access_bytes = 2;
  return sketch;
}

TEST(NarrowLoads, GainUpToTheBandwidth) {
  const Finding finding = Top(LoadsOfHalves());
  EXPECT_EQ(finding.kind, "narrow_loads");
  EXPECT_THAT(finding.message, HasSubstr("2 bytes at a time"));
  EXPECT_GT(finding.estimated_speedup, 1.8);
  EXPECT_LE(finding.estimated_speedup_range[1], 1 / 0.4 + 1e-6);
}

TEST(NarrowLoads, AreNoFaultOnceMemoryIsBusy) {
  Sketch sketch = LoadsOfHalves();
  sketch.device.memory_bytes_per_second *= 0.4 / 0.93;
  for (const Finding& finding : sketch.Advised().findings)
    EXPECT_LT(finding.estimated_speedup, 1.1);
}

TEST(Rereads, OfABlockCouldStayOnChip) {
  Sketch sketch{{0, kGlobalLoad, 80, {{"lg_throttle", 60}}, 4, 4},
                {1, kFloat32, 40, {{"long_scoreboard", 35}}}};
  sketch.Study(0, {.fresh = 1.0 / 32, .repeated = {31.0 / 32}, .distinct = 1.0 / 1024});
  const Finding finding = Top(sketch);
  EXPECT_EQ(finding.kind, "reread");
  EXPECT_EQ(finding.message, "A block loads each byte from global memory 32 times.");
}

// Each product takes 2 x 64 cycles of a scheduler's tensor core.
Sketch Products(double busy, std::map<std::string, double> stalls) {
  Sketch sketch{{0, kTensor, 400 * busy / 128}, {1, kInteger, 1, std::move(stalls)}};
  sketch.ops[0].opcode = "HGMMA";
  sketch.ops[0].tensor_work = 128;
  sketch.shape = {.grid = {100, 1, 1}, .block = {384, 1, 1}};
  sketch.resources.registers = 168;
  sketch.warps = 12;
  return sketch;
}

TEST(Products, ThatFillTheTensorCoresGetAVerdictAndNoPromise) {
  const Sketch sketch = Products(0.9, {{"gmma", 95}});
  EXPECT_EQ(sketch.Advised().verdict.summary, "bound by arithmetic (tensor cores)");
  EXPECT_NEAR(sketch.Advised().traffic.tensor_utilization.value(), 0.9, 0.01);
  EXPECT_THAT(Kinds(sketch), IsEmpty());
}

TEST(Products, ThatWaitForEachTileNeedMoreStages) {
  Sketch sketch = Products(0.4, {{"gmma", 40}, {"long_scoreboard", 55}});
  sketch.ops.push_back({2, kGlobalLoad, 0.5, {}, 16, 16});
  sketch.pipeline_stages = 1;
  const Finding finding = Top(sketch);
  EXPECT_EQ(finding.kind, "few_stages");
  EXPECT_EQ(finding.line, 2);
  EXPECT_GT(finding.estimated_speedup, 1.5);
  EXPECT_LE(finding.estimated_speedup_range[1], 1 / 0.4 + 0.01);
  sketch.pipeline_stages = 4;
  EXPECT_THAT(Kinds(sketch), Not(Contains("few_stages")));
}

TEST(Products, WaitForAHeavySoftmax) {
  Sketch sketch = Products(0.4, {{"gmma", 30}});
  sketch.ops.push_back({2, kSpecialFunction, 10, {{"wait", 10}}});
  sketch.ops.push_back({3, kFloat32, 160, {{"wait", 45}}});
  EXPECT_EQ(sketch.Advised().verdict.kind, "tensor_feed");
  EXPECT_EQ(Top(sketch).kind, "starved_tensor");
  EXPECT_EQ(Top(sketch).line, 2);
}

TEST(ALastPartialWave, IsWorthItsIdleSms) {
  Sketch sketch = Products(0.45, {{"gmma", 95}});
  sketch.shape.grid[0] = 110;
  sketch.busy_sms = 55;
  sketch.unbalanced = true;
  const Finding finding = Top(sketch);
  EXPECT_EQ(finding.kind, "partial_wave");
  EXPECT_THAT(finding.message, HasSubstr("90 SMs have nothing to do"));
  EXPECT_NEAR(finding.estimated_speedup, 200 / 110.0, 0.05);
}

TEST(ASerialLoopInOneWarp, IsNamedWithoutAFigure) {
  Sketch sketch{{0, kFloat32, 0.25, {{"wait", 75}}}};
  sketch.shape = {.grid = {1, 1, 1}, .block = {32, 1, 1}};
  sketch.busy_sms = sketch.warps = 1;
  EXPECT_EQ(Top(sketch).kind, "small_grid");
  EXPECT_FALSE(Top(sketch).has_estimate);
}

TEST(Predicates, ThatAreMostlyFalseAreDivergence) {
  Sketch sketch{{0, kFloat32, 360, {{"not_selected", 90}}}};
  EXPECT_THAT(Kinds(sketch), IsEmpty());
  sketch.ops[0].share_on = 0.25;
  EXPECT_EQ(Top(sketch).kind, "divergence");
  EXPECT_THAT(Top(sketch).message, HasSubstr("for only 8 threads of a warp"));
}

TEST(AGather, IsNamedWithoutAFigure) {
  Sketch sketch{{0, kGlobalLoad, 1.25, {}, 32, 4}, {1, kFloat32, 5, {{"long_scoreboard", 99}}}};
  sketch.ops[0].pattern = "neighbouring threads are scattered";
  EXPECT_EQ(Top(sketch).kind, "uncoalesced_load");
  sketch.used_device_data = true;
  EXPECT_EQ(Top(sketch).kind, "scattered_gather");
  EXPECT_FALSE(Top(sketch).has_estimate);
}

}  // namespace
}  // namespace warpline::advice
