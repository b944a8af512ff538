#include <gmock/gmock.h>
#include <nvrtc.h>

#include <filesystem>
#include <set>

#include "tests/symbolize/cubins.h"

namespace warpline::symbolize {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

class ChainTest : public EachCubin {
 protected:
  std::vector<std::vector<std::string>> ChainsOf(std::string_view kernel, std::string_view opcode) {
    std::vector<std::vector<std::string>> chains;
    for (const uint32_t pc : PcsOf(*cubin_, Named(kernel), opcode)) {
      chains.push_back(MarkedChain(*cubin_, Named(kernel), pc));
    }
    return chains;
  }
};
INSTANTIATE_TEST_SUITE_P(Builds, ChainTest,
                         testing::Values("all_75", "all_80", "all_90", "all_100", "all_120",
                                         "debug_75", "debug_90", "dopt", "linked_80", "linked_90",
                                         "linked_debug", "chains_object_90"),
                         EachCubin::Name);

TEST_P(ChainTest, FollowsNestedCallsOutToTheKernel) {
  EXPECT_THAT(ChainsOf("deep", "POPC"), ElementsAre(ElementsAre("CountBits@count", "Middle@middle",
                                                                "Outer@outer", "deep@deep")));
}

TEST_P(ChainTest, TellsTwoCallsOfOneFunctionApart) {
  EXPECT_THAT(ChainsOf("twice", "POPC"),
              ElementsAre(ElementsAre("CountBits@count", "Middle@middle", "twice@first"),
                          ElementsAre("CountBits@count", "twice@second")));
}

TEST_P(ChainTest, GivesEachKernelItsOwnChains) {
  EXPECT_THAT(ChainsOf("other", "BREV"),
              ElementsAre(ElementsAre("ReverseBits@reverse", "other@other")));
}

TEST_P(ChainTest, ListsEachFileOnceWithANormalPathAndItsSize) {
  const std::string path = WARPLINE_SOURCE_DIR "/tests/symbolize/kernels/leaves.cuh";
  std::vector<uint64_t> sizes;
  for (const File& file : cubin_->files()) {
    if (file.path == path && file.mtime != 0) sizes.push_back(file.size);
  }
  EXPECT_THAT(sizes, ElementsAre(std::filesystem::file_size(path)));
}

TEST_P(ChainTest, HasNothingPastTheEndOfAFunction) {
  EXPECT_THAT(cubin_->Frames(Named("deep"), Named("deep").code.size()), IsEmpty());
}

TEST(LinesTest, ACloneEndsItsChainsWithItsOwnName) {
  const auto cubin = OpenImage(CubinImage("all_90"));
  const Function& kernel = FunctionNamed(*cubin, "direct");
  EXPECT_THAT(MarkedChain(*cubin, kernel, PcsOf(*cubin, kernel, "MUFU").at(0)),
              ElementsAre("Wave@wave", "Outlined@outlined"));
  EXPECT_THAT(MarkedChain(*cubin, kernel, PcsOf(*cubin, kernel, "CALL").at(0)),
              ElementsAre("direct@direct"));
}

TEST(LinesTest, AHelperInheritsNoLine) {
  const auto cubin = OpenImage(CubinImage("all_90"));
  const Function& kernel = FunctionNamed(*cubin, "divide");
  const uint32_t begin = kernel.subroutines.at(0).begin;
  for (uint32_t pc = 0; pc < kernel.code.size(); pc += kInstructionBytes) {
    EXPECT_EQ(cubin->Frames(kernel, pc).empty(), pc >= begin) << pc;
  }
}

TEST(LinesTest, CodeInCubEndsAtTheLinesThatCallIt) {
  const auto cubin = OpenImage(CubinImage("cub"));
  for (const Function& kernel : cubin->functions()) {
    std::set<std::string> callers;
    for (const uint32_t pc : PcsOf(*cubin, kernel, "SHFL")) {
      const std::vector<std::string> chain = MarkedChain(*cubin, kernel, pc);
      ASSERT_GT(chain.size(), 3);
      callers.insert(chain.back().substr(chain.back().find('@')));
    }
    EXPECT_THAT(callers, IsSupersetOf({"@sort", "@scan"}));
    EXPECT_THAT(callers, testing::IsSubsetOf({"@sort", "@scan", "@reduce"}));
  }
}

TEST(LinesTest, TritonHasLinesOfPythonAndNoChains) {
  const auto cubin = OpenImage(CubinImage("triton"));
  const Function& kernel = FunctionNamed(*cubin, "softmax_kernel");
  const auto where = [&](std::string_view opcode) {
    const std::vector<Frame> frames = cubin->Frames(kernel, PcsOf(*cubin, kernel, opcode).at(0));
    EXPECT_EQ(frames.size(), 1);
    return cubin->files()[frames.at(0).file].path + ":" + std::to_string(frames.at(0).line);
  };
  EXPECT_EQ(where("LDG"), "/home/me/my models/softmax.py:12");
  EXPECT_EQ(where("POPC"), "/venv/site-packages/triton/language/standard.py:163");
}

TEST(LinesTest, NvrtcNamesTextThatNeverWasAFile) {
  const std::string source = KernelSource("leaves.cuh") +
                             "extern \"C\" __global__ void jit(int* n) { *n = CountBits(*n); }\n";
  nvrtcProgram program = nullptr;
  ASSERT_EQ(nvrtcCreateProgram(&program, source.c_str(), nullptr, 0, nullptr, nullptr), 0);
  const char* const options[] = {"-lineinfo", "-arch=sm_90"};
  ASSERT_EQ(nvrtcCompileProgram(program, std::size(options), options), 0);
  size_t size = 0;
  ASSERT_EQ(nvrtcGetCUBINSize(program, &size), 0);
  std::string image(size, '\0');
  ASSERT_EQ(nvrtcGetCUBIN(program, image.data()), 0);
  nvrtcDestroyProgram(&program);

  const auto cubin = OpenImage(image);
  const Function& kernel = FunctionNamed(*cubin, "jit");
  const uint32_t pc = PcsOf(*cubin, kernel, "POPC").at(0);
  EXPECT_THAT(MarkedChain(*cubin, kernel, pc), ElementsAre("CountBits@2", "jit@10"));
  const File& file = cubin->files()[cubin->Frames(kernel, pc).at(0).file];
  EXPECT_THAT(file.path, testing::EndsWith("default_program"));
  EXPECT_EQ(file.mtime, 0);
}

TEST(LinesTest, ACubinWithoutLineTablesSaysSo) {
  const auto cubin = OpenImage(CubinImage("no_lines"));
  EXPECT_FALSE(cubin->has_lines());
  EXPECT_TRUE(cubin->files().empty());
  EXPECT_THAT(cubin->Frames(FunctionNamed(*cubin, "deep"), 0), IsEmpty());
  EXPECT_TRUE(OpenImage(CubinImage("all_90"))->has_lines());
}

}  // namespace
}  // namespace warpline::symbolize
