// Counts that depend on what is in memory, or on what cannot be known.

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "symbolize/cubin_outline.h"
#include "tests/emulate/harness.h"

namespace warpline::emulate {
namespace {

using recording::UnknownCounts;
using testing::ElementsAre;
using testing::IsEmpty;

class DataTest : public EmulationTest {
 protected:
  uint32_t VariableNamed(const std::string& name) const {
    return std::ranges::find(image_.variables, name, &symbolize::KernelImage::Variable::name) -
           image_.variables.begin();
  }

  const uint64_t a_ = device_.Allocate();
  const uint64_t b_ = device_.Allocate();
  const uint64_t c_ = device_.Allocate();
};
INSTANTIATE_TEST_SUITE_P(Builds, DataTest, testing::ValuesIn(kCountingBuilds),
                         [](const auto& info) { return info.param; });

std::vector<int> Multiples(size_t count, int step) {
  std::vector<int> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<int>(i) * step;
  return values;
}

TEST_P(DataTest, OnlyPointersThatFeedAnAddressOrABranchAreNeeded) {
  Load("Strided");
  EXPECT_FALSE(FindDataNeeds(image_)->any());
  EXPECT_THAT(FindDataNeeds(image_)->written_pointers, ElementsAre(0));
  Load("SparseProduct");
  const DataNeeds needs = *FindDataNeeds(image_);
  EXPECT_THAT(needs.read_pointers, ElementsAre(8, 16));
  EXPECT_THAT(needs.written_pointers, ElementsAre(0));
  EXPECT_FALSE(needs.writes_elsewhere);
  Load("Spin");
  EXPECT_THAT(FindDataNeeds(image_)->read_pointers, IsEmpty());
}

TEST_P(DataTest, AGatherIsCountedFromItsIndices) {
  Run("Gather", Linear(8, 32), a_, b_, device_.Upload(Multiples(256, 4)));
  EXPECT_EQ(At("gather", "LDG").sectors(), 8 * 16);
  EXPECT_TRUE(counts_.unknown.empty());
  EXPECT_TRUE(counts_.used_device_data);
}

TEST_P(DataTest, WithoutItsIndicesOnlyTheGathersAccessesAreUnknown) {
  Run("Gather", Linear(8, 32), a_, b_, c_);
  const Sums gather = At("gather", "LDG");
  EXPECT_EQ(gather.unknown.value().parts, UnknownCounts::kAccesses);
  EXPECT_EQ(gather.unknown.value().cause, UnknownCounts::Cause::kDeviceData);
  EXPECT_EQ(MarkOf(gather.unknown.value()), "index");
  EXPECT_EQ(gather.threads(), 32);
  EXPECT_EQ(gather.sectors(), 0);
  EXPECT_EQ(At("store", "STG").sectors(), 32);
  EXPECT_FALSE(counts_.used_device_data);
}

TEST_P(DataTest, HalfOfTheIndicesDoNotStandForAll) {
  Run("Gather", Linear(8, 32), a_, b_, device_.Upload(Multiples(128, 1)));
  EXPECT_TRUE(At("gather", "LDG").unknown);
}

TEST_P(DataTest, ASparseProductIsCountedFromASampleOfItsRows) {
  constexpr int kRows = 1 << 16;
  std::mt19937 random(3);
  std::vector<int> rows{0};
  for (int row = 0; row < kRows; ++row)
    rows.push_back(rows.back() + std::geometric_distribution(0.1)(random));
  std::vector<int> columns(rows.back());
  for (int& column : columns) column = static_cast<int>(random() % 512);
  double requests = 0;
  double sectors = 0;
  for (int first = 0; first < kRows; first += 32) {
    for (int i = 0;; ++i) {
      std::set<int> touched;
      for (int row = first; row < first + 32; ++row) {
        if (rows[row] + i < rows[row + 1]) touched.insert((rows[row] + i) / 8);
      }
      if (touched.empty()) break;
      ++requests;
      sectors += static_cast<double>(touched.size());
    }
  }
  Run("SparseProduct", Linear(kRows / 128, 128), a_, device_.Upload(rows), device_.Upload(columns),
      b_, c_);
  const Sums values = At("values", "LDG");
  EXPECT_NEAR(values.requests() / requests, 1, 0.04);
  EXPECT_NEAR(values.sectors() / sectors, 1, 0.04);
  EXPECT_NEAR(values.threads() / (rows.back() / requests), 1, 0.04);
  EXPECT_TRUE(counts_.unknown.empty());
}

// A few rows of such a matrix hold much of it, so a small sample is far off.
TEST_P(DataTest, TheThreadsOfAProductWithVeryUnevenRowsAreWithinATenth) {
  constexpr int kRows = 1 << 18;
  std::mt19937 random(5);
  std::vector<int> rows{0};
  double iterations = 0;
  for (int row = 0, longest = 0; row < kRows; ++row) {
    const int length =
        std::min(5000.0, 6 / std::pow(std::uniform_real_distribution(1e-9, 1.0)(random), 1 / 1.3));
    rows.push_back(rows.back() + length);
    longest = std::max(longest, length);
    if (row % 32 == 31) iterations += std::exchange(longest, 0);
  }
  Run("SparseProduct", Linear(kRows / 128, 128), a_, device_.Upload(rows),
      device_.Upload(Multiples(rows.back(), 8)), b_, c_);
  const Sums gather = At("gather", "LDG");
  const double threads = rows.back() / iterations;
  EXPECT_NEAR(gather.threads() / threads, 1, 0.1);
  // Each thread's column is in a sector of its own, and so is nearly each thread's place in the
  // matrix.
  EXPECT_NEAR(gather.sectors() / gather.requests() / threads, 1, 0.1);
}

TEST_P(DataTest, WhatWasReadBeforeAFreeStillCounts) {
  class FreedMidway : public Memory {
   public:
    explicit FreedMidway(Memory& device) : device_(device) {}
    std::span<const uint8_t> At(uint64_t address) override {
      ++reads_;
      return late_reads() > 0 ? std::span<const uint8_t>() : device_.At(address);
    }
    uint64_t late_reads() const override { return reads_ - std::min<uint64_t>(reads_, 1000); }

   private:
    Memory& device_;
    uint64_t reads_ = 0;
  } memory(device_);
  std::vector<int> indices = Multiples(1 << 16, 1);
  std::mt19937 random(2);
  for (int& index : indices) index = static_cast<int>(random() % 256);
  Load("Gather");
  Launch launch = MakeLaunch(a_, b_, device_.Upload(indices));
  launch.memory = &memory;
  RunLaunches(Linear(2048, 32), {launch});
  EXPECT_GT(memory.late_reads(), 0);
  EXPECT_TRUE(counts_.unknown.empty());
  // 32 draws from 32 sectors hit this many.
  EXPECT_NEAR(At("gather", "LDG").sectors() / 2048, 32 * (1 - std::pow(31.0 / 32, 32)), 1.5);
}

TEST_P(DataTest, ALoopOverUnknownBoundsSpoilsNothingAfterIt) {
  Run("SparseProduct", Linear(4, 32), a_, b_, c_, b_, c_);
  EXPECT_EQ(At("values", "LDG").unknown.value().parts, UnknownCounts::kExecutions);
  EXPECT_EQ(MarkOf(At("values", "LDG").unknown.value()), "rows");
  EXPECT_FALSE(At("store", "STG").unknown);
  EXPECT_EQ(At("store", "STG").sectors(), 16);
}

TEST_P(DataTest, VariablesAreReadFromTheDevice) {
  Run("Variables", Linear(1, 32), a_);
  EXPECT_TRUE(At("constant", "STG").unknown);
  EXPECT_TRUE(At("device", "STG").unknown);
  EXPECT_THAT(FindDataNeeds(image_)->read_variables,
              testing::UnorderedElementsAre(VariableNamed("strides"), VariableNamed("table")));
  Launch launch = MakeLaunch(a_);
  launch.variable_addresses = {{VariableNamed("strides"), device_.Upload(Multiples(4, 2))},
                               {VariableNamed("table"), device_.Upload(Multiples(32, 3))}};
  RunLaunches(Linear(1, 32), {launch});
  EXPECT_EQ(At("constant", "STG").sectors(), 8);
  EXPECT_EQ(At("device", "STG").sectors(), 12);
  EXPECT_TRUE(counts_.used_device_data);
}

TEST_P(DataTest, ABlockReadsWhatItWroteThroughAnotherArgument) {
  const uint64_t zeros = device_.Upload(Multiples(64, 0));
  Run("InPlace", Linear(1, 64), a_, b_, zeros, c_);
  EXPECT_EQ(At("store", "STG").sectors(), 2);
  Run("InPlace", Linear(1, 64), zeros, b_, zeros, c_);
  EXPECT_EQ(At("store", "STG").sectors(), 64);
}

TEST_P(DataTest, ASpinWaitIsUnknownWhateverTheFlagHeldAndSpoilsNothing) {
  Run("Spin", Linear(2, 32), device_.Upload(std::vector{1}), a_, 2);
  EXPECT_EQ(At("spin", "LDG").unknown.value().cause, UnknownCounts::Cause::kOtherThreads);
  EXPECT_FALSE(At("after", "STG").unknown);
  EXPECT_EQ(At("after", "STG").sectors(), 16);
}

TEST_P(DataTest, TheResultOfAnAtomicIsUnknown) {
  Run("Append", Linear(1, 32), device_.Upload(Multiples(32, 1)), a_);
  EXPECT_EQ(At("atomic", "ATOM").sectors(), 4);
  EXPECT_EQ(At("store", "STG").unknown.value().cause, UnknownCounts::Cause::kOtherThreads);
  EXPECT_EQ(MarkOf(At("store", "STG").unknown.value()), "atomic");
}

TEST_P(DataTest, HalfARegisterCanBeKnown) {
  Run("HalfKnown", Linear(1, 32), a_, b_, 2);
  EXPECT_FALSE(At("store", "STG").unknown);
  EXPECT_EQ(At("store", "STG").sectors(), 8);
}

TEST_P(DataTest, AnUnknownInstructionMakesWhatItFeedsUnknown) {
  Load("Strided");
  const auto code = cubin_->Decode(*cubin_->FindFunction("Strided"));
  const auto first =
      std::ranges::find(code->instructions(), "S2R", &symbolize::DecodedInstruction::opcode);
  char* const bits =
      &image_.functions[0]
           .bytes[(first - code->instructions().begin()) * symbolize::kInstructionBytes];
  bits[0] = '\xff';  // No instruction has the opcode 0x1ff.
  RunLaunches(Linear(1, 32), {MakeLaunch(a_, b_, 1, 32)});
  EXPECT_EQ(At("store", "STG").unknown.value().cause, UnknownCounts::Cause::kInstruction);
  EXPECT_EQ(At("store", "STG").sectors(), 0);
}

// With sanitizers, this also shows that no read or write strays.
TEST_P(DataTest, DamagedCodeEndsAndKeepsItsCountsConsistent) {
  std::mt19937_64 random(11);
  const uint64_t data = device_.Upload(Multiples(4096, 1));
  const std::vector<std::string_view> kernels = symbolize::KernelNames(bytes_);
  for (size_t i = 0; i < 8 * kernels.size(); ++i) {
    Load(std::string(kernels[i % kernels.size()]));
    std::string& code = image_.functions[0].bytes;
    for (int flips = 0; flips < 12; ++flips)
      code[random() % code.size()] ^= static_cast<char>(1 << random() % 8);
    Launch launch{.memory = &device_};
    for (int word = 0; word < 8; ++word)
      launch.arguments.append(reinterpret_cast<const char*>(&data), sizeof(data));
    const auto counts = Emulate(image_, 1, Linear(3, 48), {&launch, 1}, {.effort = 0.01});
    ASSERT_TRUE(counts.ok() && FindDataNeeds(image_).ok());
    recording::FunctionCounts own = counts->functions.at({1, image_.functions[0].name});
    for (const auto& [pc, threads] : own[recording::metric::kThreads]) {
      ASSERT_LE(threads, 32 * own[recording::metric::kInstructions][pc] + 32) << i;
    }
  }
}

}  // namespace
}  // namespace warpline::emulate
