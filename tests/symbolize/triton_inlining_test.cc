#include "symbolize/triton_inlining.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/symbolize/cubins.h"
#include "tests/symbolize/exercise.h"

namespace warpline::symbolize {
namespace {

using ::testing::ElementsAre;

constexpr char kSourceIr[] = R"ir(#loc = loc("/home/me/model.py":4:0)
#loc7 = loc("/venv/site-packages/triton/language/standard.py":287:0)
#loc8 = loc("/venv/site-packages/triton/language/standard.py":262:0)
#loc9 = loc("/home/me/my helpers.py":2:0)
module {
  tt.func public @row_sums(%data: !tt.ptr<f32> loc("data"(#loc))) {
  } loc(#loc)
  tt.func private @"triton.language.standard.sum__fp32S64S__(1,)cconstexpr_1_"(%a: f32) -> f32 {
    } loc(#loc9)
  } loc(#loc7)
  tt.func private @triton.language.standard._sum_combine__fp32_fp32__(%a: f32) -> f32 {
  } loc(#loc8)
  tt.func private @__main__.total_of__fp32S64S__(%a: f32) -> f32 {
  } loc(#loc9)
}
)ir";

class TritonInlining : public testing::Test {
 protected:
  static std::string Ptx() {
    std::ostringstream text;
    text
        << std::ifstream(WARPLINE_SOURCE_DIR "/tests/symbolize/kernels/triton_inlined.ptx").rdbuf();
    return text.str();
  }

  // The chain of the one instruction with this opcode.
  std::vector<std::string> Chain(const std::string& inlining, std::string_view opcode) const {
    const std::unique_ptr<Cubin> cubin = *Cubin::Open(image_, inlining);
    const Function& kernel = FunctionNamed(*cubin, "row_sums");
    std::vector<std::string> chain;
    for (const Frame& frame : cubin->Frames(kernel, PcsOf(*cubin, kernel, opcode).at(0))) {
      const std::string file = std::filesystem::path(cubin->files()[frame.file].path).filename();
      chain.push_back(absl::StrCat(std::string(frame.function), " ", file, ":", frame.line));
    }
    return chain;
  }

  const std::string image_ = CubinImage("triton_inlined");
  const std::string inlining_ = DescribeInlining(Ptx(), kSourceIr);
};

TEST_F(TritonInlining, OneLineOfTheLibraryLeadsToEachOfItsCallers) {
  EXPECT_THAT(Chain("", "POPC"), ElementsAre("row_sums standard.py:263"));
  EXPECT_THAT(Chain(inlining_, "POPC"), ElementsAre("_sum_combine standard.py:263",
                                                    "sum standard.py:293", "row_sums model.py:6"));
  EXPECT_THAT(Chain(inlining_, "BREV"),
              ElementsAre("_sum_combine standard.py:263", "sum standard.py:293",
                          "total_of my helpers.py:3", "row_sums model.py:7"));
  EXPECT_THAT(Chain(inlining_, "STG"), ElementsAre("row_sums model.py:9"));
}

TEST_F(TritonInlining, ACallerInOneOfTwoFilesOfTheSameNameIsLeftOut) {
  EXPECT_THAT(Chain(inlining_, "I2FP"), ElementsAre(" standard.py:170", "row_sums model.py:8"));
}

TEST_F(TritonInlining, FunctionsHaveNoNamesWithoutTheIr) {
  EXPECT_THAT(Chain(DescribeInlining(Ptx(), ""), "POPC"),
              ElementsAre(" standard.py:263", " standard.py:293", "row_sums model.py:6"));
}

TEST_F(TritonInlining, LineEndsDoNotMatter) {
  const auto with_crlf = [](const std::string& text) {
    return absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  };
  EXPECT_EQ(DescribeInlining(with_crlf(Ptx()), with_crlf(kSourceIr)), inlining_);
}

TEST_F(TritonInlining, ChainsOfOtherPtxAreNotUsed) {
  const std::string other = absl::StrReplaceAll(Ptx(), {{".loc 2 263", ".loc 2 264"}});
  EXPECT_THAT(Chain(DescribeInlining(other, ""), "POPC"), ElementsAre("row_sums standard.py:263"));
}

TEST_F(TritonInlining, PtxWithoutChainsHasNoDescription) {
  EXPECT_EQ(DescribeInlining(".file 1 \"a.py\"\n.loc 1 2 3 // a.py:2:3\n", kSourceIr), "");
}

TEST_F(TritonInlining, DamageGivesOnlyFramesInTheCubinsFiles) {
  std::mt19937 random(1);
  const auto damaged = [&](std::string text) {
    for (int i = 0; i < 8; ++i) text[random() % text.size()] = "09 :\n\\[\0\xff"[random() % 9];
    return text;
  };
  for (int round = 0; round < 200; ++round) {
    const std::string inlining =
        damaged(DescribeInlining(damaged(Ptx()), damaged(kSourceIr)) + " ");
    EXPECT_TRUE(HasSoundLines(**Cubin::Open(image_, inlining))) << inlining;
  }
}

}  // namespace
}  // namespace warpline::symbolize
