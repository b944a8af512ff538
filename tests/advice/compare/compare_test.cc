#include "advice/compare/compare.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace warpline::advice {
namespace {

struct SourceLine {
  std::string text;
  uint64_t us = 0;  // A line that took no time has no code.
  std::string opcode = "FFMA";
};

// One kernel, built from `source` into `cubin`, with 100 samples a microsecond.
Results Built(uint64_t cubin, const std::vector<SourceLine>& source) {
  Results results{.files = {{.path = "/src/a.cu", .state = SourceFile::Text::kAsBuilt}}};
  Kernel kernel{.name = "step(float*)",
                .mangled_name = "_Z4stepPf",
                .short_name = "step",
                .launches = 10,
                .time_source = TimeSource::kEvents,
                .functions = {{.cubin = cubin}}};
  uint32_t number = 0;
  for (const SourceLine& line : source) {
    ++number;
    results.files[0].text += line.text + "\n";
    if (line.us == 0) continue;
    kernel.instructions.push_back(
        {.line = static_cast<uint32_t>(kernel.lines.size()), .opcode = line.opcode});
    kernel.lines.push_back({.location = Location{0, number},
                            .function = "step",
                            .cost = {line.us * 1000, line.us * 1000, line.us * 100}});
    kernel.cost.time_ns += line.us * 1000;
    kernel.cost.samples += line.us * 100;
  }
  results.time_ns = kernel.cost.time_ns;
  results.kernels.push_back(kernel);
  return results;
}

Results OneLine(uint64_t us) { return Built(1, {{"x = f(x);", us}}); }

// "old>new" for each line, with 0 for none.
std::set<std::string> Moves(const Results& before, const Results& after) {
  std::set<std::string> moves;
  const Comparison comparison = Compare(before, after);
  for (const LineComparison& line : comparison.kernels.at(0).lines) {
    moves.insert(std::to_string(line.old_number.value_or(0)) + ">" +
                 std::to_string(line.new_number.value_or(0)));
  }
  return moves;
}

using Set = std::set<std::string>;

TEST(Compare, SmallChangesAreNoise) {
  EXPECT_EQ(Compare(OneLine(1000), OneLine(1015)).time.change, Change::kUnchanged);
  EXPECT_EQ(Compare(OneLine(1000), OneLine(1030)).time.change, Change::kSlower);
  EXPECT_EQ(Compare(OneLine(1000), OneLine(970)).time.change, Change::kFaster);
}

TEST(Compare, LinesAreNoisierWhereFewSamplesShareOutManyWaits) {
  const auto noise = [](const Results& results) {
    return Compare(results, results).kernels.at(0).lines.at(0).time.noise_ns;
  };
  const Results plain = Built(1, {{"x = f(x);", 5}, {"y = g(y);", 5}});
  Results busy = plain;
  busy.kernels[0].cost.stalls = {{"not_selected", 900}, {"selected", 100}};
  EXPECT_GT(noise(busy), 2 * noise(plain));
}

TEST(Compare, AnUncertainTimeNeedsALargerChange) {
  Results uncertain = OneLine(1200);
  uncertain.kernels[0].time_error = 0.1;
  EXPECT_EQ(Compare(OneLine(1000), uncertain).kernels[0].time.change, Change::kUnchanged);
}

TEST(Compare, FindsARegressionOnItsEditedLineBelowInsertedLines) {
  std::vector<SourceLine> source = {{"a = load(i);", 400}, {"b = relax(a, 400);", 600}};
  const Results before = Built(1, source);
  source[1] = {"b = relax(a, 640);", 800};
  source.insert(source.begin(), 10, {"// A comment."});
  const Comparison comparison = Compare(before, Built(2, source));
  const std::vector<LineComparison>& lines = comparison.kernels[0].lines;
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].old_number, 2);
  EXPECT_EQ(lines[0].new_number, 12);
  EXPECT_TRUE(lines[0].edited);
  EXPECT_EQ(lines[0].time.change, Change::kSlower);
  EXPECT_FALSE(lines[1].edited);
  EXPECT_EQ(lines[1].time.change, Change::kUnchanged);
}

TEST(Compare, FollowsLinesThatChangePlaces) {
  EXPECT_EQ(Moves(Built(1, {{"a();", 1}, {"b();", 1}}), Built(2, {{"b();", 1}, {"a();", 1}})),
            (Set{"1>2", "2>1"}));
}

TEST(Compare, TellsRepeatedLinesApartByTheirNeighbours) {
  const Results before = Built(1, {{"a();", 1}, {"sync();", 0}, {"b();", 1}, {"sync();", 5}});
  const Results after = Built(2, {{""}, {"a();", 1}, {"sync();", 1}, {"b();", 1}, {"sync();", 5}});
  EXPECT_EQ(Moves(before, after), (Set{"1>2", "0>3", "3>4", "4>5"}));
}

TEST(Compare, AReplacedLineIsRemovedAndAnotherAdded) {
  const Comparison comparison =
      Compare(Built(1, {{"out[i] = in[j];", 500}}), Built(2, {{"atomicAdd(&sum, x);", 900}}));
  ASSERT_EQ(comparison.kernels[0].lines.size(), 2);
  EXPECT_EQ(comparison.kernels[0].lines[0].time.change, Change::kAdded);
  EXPECT_EQ(comparison.kernels[0].lines[1].time.change, Change::kRemoved);
}

TEST(Compare, LineEndsIndentationAndAByteOrderMarkAreNoEdit) {
  const Comparison comparison = Compare(OneLine(9), Built(2, {{"\xEF\xBB\xBF\tx = f(x);\r", 9}}));
  ASSERT_EQ(comparison.kernels[0].lines.size(), 1);
  EXPECT_FALSE(comparison.kernels[0].lines[0].edited);
}

TEST(Compare, MatchesByOpcodesWhereTheTextIsNotWhatWasBuilt) {
  Results before = Built(1, {{"a", 1, "LDG"}, {"b", 1, "FFMA"}, {"c", 1, "STG"}});
  before.files[0].state = SourceFile::Text::kEdited;
  const Results after =
      Built(2, {{"c", 1, "S2R"}, {"b", 1, "LDG"}, {"a", 1, "FFMA"}, {"", 1, "STG"}});
  EXPECT_EQ(Moves(before, after), (Set{"0>1", "1>2", "2>3", "3>4"}));
}

TEST(Compare, EveryLineAppearsOnceWhateverTheEdit) {
  std::mt19937 random(5);
  const auto any_source = [&random] {
    std::vector<SourceLine> source(1 + random() % 30);
    for (SourceLine& line : source) line = {"x = f" + std::to_string(random() % 9), random() % 50};
    return source;
  };
  for (int round = 0; round < 100; ++round) {
    const Results before = Built(1, any_source());
    const Results after = Built(2, any_source());
    uint64_t old_ns = 0;
    uint64_t new_ns = 0;
    const Comparison comparison = Compare(before, after);
    for (const LineComparison& line : comparison.kernels[0].lines) {
      old_ns += line.time.old_ns.value_or(0);
      new_ns += line.time.new_ns.value_or(0);
    }
    ASSERT_EQ(old_ns, before.time_ns);
    ASSERT_EQ(new_ns, after.time_ns);
  }
}

TEST(Compare, AKernelKeepsItsMatchWhenItsParametersChange) {
  Results after = OneLine(1000);
  after.kernels[0].name = "step(float*, void (*)(int))";
  after.kernels[0].mangled_name = "_Z4stepPfPFviE";
  EXPECT_EQ(Compare(OneLine(1000), after).kernels.size(), 1);
  after.kernels[0].name = "leap(float*)";
  EXPECT_EQ(Compare(OneLine(1000), after).kernels.size(), 2);
}

TEST(Compare, WarnsOfAnotherGpuAndOtherLaunchCounts) {
  Results before = OneLine(1000);
  Results after = OneLine(1000);
  before.devices = {{.name = "A"}};
  after.devices = {{.name = "B"}};
  after.kernels[0].launches = 11;
  const std::vector<Warning> warnings = Compare(before, after).warnings;
  ASSERT_EQ(warnings.size(), 2);
  EXPECT_EQ(warnings[0].code, "different_devices");
  EXPECT_EQ(warnings[1].code, "different_launches");
}

TEST(Gate, FailsOnlyPastBothTheLimitAndTheNoise) {
  EXPECT_FALSE(Regressions(Compare(OneLine(1000), OneLine(1200)), 10).empty());
  EXPECT_TRUE(Regressions(Compare(OneLine(1000), OneLine(1200)), 25).empty());
  EXPECT_TRUE(Regressions(Compare(OneLine(1000), OneLine(1010)), 0).empty());
}

TEST(Gate, SeesOneKernelSlowDownWhileTheTotalHolds) {
  Results before = OneLine(1000);
  Results after = OneLine(1500);
  before.time_ns = after.time_ns = 50'000'000;
  EXPECT_EQ(Regressions(Compare(before, after), 10),
            std::vector<std::string>{"step is 50.0% slower, and the limit is 10%."});
}

TEST(Gate, TakesAKernelWithNoTimeForUnknownAndNotForFaster) {
  const Comparison comparison = Compare(OneLine(1000), OneLine(0));
  EXPECT_EQ(comparison.kernels.at(0).time.new_ns, std::nullopt);
  EXPECT_EQ(comparison.kernels.at(0).time.change, Change::kUnchanged);
  EXPECT_EQ(comparison.time.change, Change::kUnchanged);
  EXPECT_FALSE(Regressions(comparison, 5).empty());
  EXPECT_TRUE(Regressions(Compare(OneLine(0), OneLine(1000)), 5).empty());
}

TEST(Gate, SeesALostTailOnlyIfItIsNew) {
  const Results cut{.warnings = {{"tail_lost", ""}}};
  EXPECT_TRUE(EndsEarlier({}, cut));
  EXPECT_FALSE(EndsEarlier(cut, cut));
  EXPECT_FALSE(EndsEarlier(cut, {}));
}

TEST(Gate, DoesNotPassAnEmptyProfile) {
  EXPECT_FALSE(Regressions(Compare(OneLine(1000), Results{}), 10).empty());
}

}  // namespace
}  // namespace warpline::advice
