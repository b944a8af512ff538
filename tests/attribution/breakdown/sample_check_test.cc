#include "attribution/breakdown/sample_check.h"

#include <gtest/gtest.h>

#include <random>
#include <utility>

#include "attribution/attribute.h"
#include "attribution/projection/project.h"
#include "recording/file.h"
#include "recording/merge.h"
#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

using symbolize::kInstructionBytes;

size_t WithheldLines(const Results& results) {
  size_t withheld = 0;
  for (const Kernel& kernel : results.kernels) {
    withheld +=
        std::ranges::count_if(kernel.lines, [](const Line& line) { return !line.cost.counts; });
  }
  return withheld;
}

// With one warp on each scheduler, an instruction of this kernel would be caught issuing 1,000
// times, and with sixteen warps a sixteenth as often.
class SamplesOfMixed : public testing::Test, public Scene {
 protected:
  SamplesOfMixed() {
    Trace("Mixed", 1, 1'000'000);
    const Results results = Analyze();
    for (const Instruction& each : results.kernels.at(0).instructions) all_.push_back(each.pc);
    last_line_ = PcsOfLine("mix");
  }

  std::vector<uint32_t> PcsOfLine(const std::string& mark) const {
    const Results results = Analyze();
    const Kernel& kernel = results.kernels.at(0);
    std::vector<uint32_t> pcs;
    for (const Instruction& each : kernel.instructions) {
      if (&kernel.lines[each.line] == MarkedLine(results, kernel, mark)) pcs.push_back(each.pc);
    }
    return pcs;
  }

  void Issue(const std::vector<uint32_t>& pcs, uint64_t each) {
    for (const uint32_t pc : pcs) Sample("Mixed", pc, each);
  }

  void SetExecutions(const std::vector<uint32_t>& pcs, uint64_t executions) {
    for (const uint32_t pc : pcs) {
      launch_.functions[Key("Mixed")][recording::metric::kInstructions][pc] = executions;
    }
  }

  recording::CountedLaunch& launch_ = Emulate("Mixed", 4'096'000);
  const uint32_t store_ = Pc("Mixed", Operation::kGlobalStore, "mix");
  std::vector<uint32_t> last_line_;
  std::vector<uint32_t> all_;
};

TEST_F(SamplesOfMixed, InCodeThatWasNeverEmulatedHideThatLineAlone) {
  Issue(all_, 200);
  SetExecutions({store_ - kInstructionBytes, store_}, 0);
  Sample("Mixed", store_, 5000, "wait");
  const Results results = Analyze();
  EXPECT_EQ(WithheldLines(results), 1);
  EXPECT_EQ(MarkedLine(results, results.kernels.at(0), "mix")->depends_on.value().kind,
            "other_blocks");
}

TEST_F(SamplesOfMixed, MayFollowAnInstructionThatRan) {
  std::erase(all_, store_);
  Issue(all_, 200);
  SetExecutions({store_}, 0);
  Sample("Mixed", store_, 5000, "branch_resolving");
  EXPECT_EQ(WithheldLines(Analyze()), 0);
}

TEST_F(SamplesOfMixed, MayBeFewInARarePathOfABusyLine) {
  SetExecutions({store_ - kInstructionBytes, store_}, 0);
  Sample("Mixed", store_, 20, "wait");
  Sample("Mixed", last_line_.front(), 2000, "wait");
  EXPECT_EQ(WithheldLines(Analyze()), 0);
}

TEST_F(SamplesOfMixed, InASidePathHideTheActiveThreadsButNotTheSectors) {
  SetExecutions({store_ - kInstructionBytes, store_}, 0);
  Sample("Mixed", last_line_.front(), 2000, "wait");
  Sample("Mixed", store_, 20, "wait");
  EXPECT_TRUE(CostOf(Analyze(), "mix").counts.value().predication_known);
  Sample("Mixed", store_, 100, "wait");
  const Counts counts = CostOf(Analyze(), "mix").counts.value();
  EXPECT_FALSE(counts.predication_known);
  EXPECT_TRUE(counts.global_sectors);
}

TEST_F(SamplesOfMixed, ThatCaughtAWarpIssuingBelongToTheInstructionBefore) {
  recording.samples[{Key("Mixed"), process_id, 0, 10}]["selected"][store_ + kInstructionBytes]
      .samples = 7;
  const Results results = Analyze();
  for (const Instruction& each : results.kernels.at(0).instructions) {
    EXPECT_EQ(each.cost.samples, each.pc == store_ ? 7 : 0);
  }
}

TEST_F(SamplesOfMixed, MayBeThoseOfAnotherShape) {
  SetExecutions(last_line_, 0);
  Sample("Mixed", 0, 900, "wait");
  Sample("Mixed", store_, 100, "wait");
  EXPECT_EQ(WithheldLines(Analyze()), 1);
  Trace("Mixed", 1, 200'000, kOneBlock);
  EXPECT_EQ(WithheldLines(Analyze()), 0);
}

TEST_F(SamplesOfMixed, HideALineThatRanFarMoreOftenThanWasEmulated) {
  Issue(all_, 200);
  SetExecutions(last_line_, 40'960);
  const Results results = Analyze();
  EXPECT_EQ(WithheldLines(results), 1);
  EXPECT_FALSE(CostOf(results, "mix").counts);
}

TEST_F(SamplesOfMixed, HideALineThatRanFarLessOftenThanWasEmulated) {
  Issue(all_, 200);
  SetExecutions(last_line_, 409'600'000);
  const Results results = Analyze();
  EXPECT_EQ(WithheldLines(results), 1);
  EXPECT_FALSE(CostOf(results, "mix").counts);
}

TEST_F(SamplesOfMixed, AllowForAnyNumberOfWarpsAndForChance) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    recording.samples.clear();
    gpu().busy.clear();
    const uint64_t launches = trial % 3 == 0 ? 100 : 1;
    const double scale = trial % 3 == 1 ? 0.01 : 1;
    Trace("Mixed", launches, 1'000'000);
    SetExecutions(all_, static_cast<uint64_t>(4'096'000 * scale));
    for (const uint32_t pc : all_) {
      const double warps = random() % 4 == 0 ? 1 : 16;
      const double mean = 1000 * scale * static_cast<double>(launches) / warps;
      Issue({pc}, std::poisson_distribution<uint64_t>(mean)(random));
    }
    ASSERT_EQ(WithheldLines(Analyze()), 0) << "trial " << trial;
  }
}

TEST(RealSamples, NeverContradictTheHardwaresOwnCounts) {
  for (const char* name : {"1-lines.wlp", "2-lines.wlp"}) {
    recording::Recording real =
        recording::Load(std::string(WARPLINE_SOURCE_DIR "/tests/recording/versions/") + name)
            .value();
    for (auto& [key, launch] : std::exchange(real.counts, {})) {
      launch.source = recording::CountSource::kEmulated;
      recording::MergeCounts(real, key.kernel, launch);
    }
    const Results results = Summarize(Attribute(real, {}).value());
    EXPECT_EQ(results.kernels.at(0).counts_source, CountsSource::kEmulated);
    EXPECT_EQ(WithheldLines(results), 0) << name;
  }
}

}  // namespace
}  // namespace warpline::attribution
