#include <gmock/gmock.h>

#include <algorithm>

#include "tests/symbolize/cubins.h"

namespace warpline::symbolize {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

using ResourcesTest = EachCubin;
INSTANTIATE_TEST_SUITE_P(Builds, ResourcesTest,
                         testing::Values("all_75", "all_80", "all_90", "all_100", "all_120",
                                         "linked_80", "linked_90", "calls_object_90"),
                         EachCubin::Name);

TEST_P(ResourcesTest, KnowsItsArchitecture) {
  EXPECT_THAT(GetParam(), testing::EndsWith("_" + std::to_string(cubin_->sm_version())));
}

TEST_P(ResourcesTest, SharedMemoryIsWhatTheKernelDeclares) {
  EXPECT_EQ(Named("tile").resources.value().static_shared_bytes, 256 * sizeof(float));
  EXPECT_EQ(Named("pick").resources.value().static_shared_bytes, 0);
}

TEST_P(ResourcesTest, SpillsAreTheLocalAccessesOfAKernelShortOfRegisters) {
  const Function& kernel = Named("spill");
  EXPECT_EQ(kernel.resources.value().registers, 24);
  EXPECT_GE(kernel.resources.value().local_bytes, (40 - 24) * sizeof(float));
  EXPECT_EQ(Named("tile").resources.value().local_bytes, 0);
  EXPECT_THAT(Named("tile").spill_pcs, IsEmpty());
  if (kernel.spill_pcs.empty() && WARPLINE_CUDA_MAJOR < 13) GTEST_SKIP() << "Marked from nvcc 13";
  std::vector<uint32_t> local = PcsOf(*cubin_, kernel, "LDL");
  for (const uint32_t pc : PcsOf(*cubin_, kernel, "STL")) local.push_back(pc);
  std::sort(local.begin(), local.end());
  EXPECT_EQ(kernel.spill_pcs, local);
}

TEST(SubroutinesTest, ClonesAndHelpersLieInsideTheirKernel) {
  const auto cubin = OpenImage(CubinImage("all_90"));
  const Subroutine& clone = FunctionNamed(*cubin, "direct").subroutines.at(0);
  EXPECT_EQ(clone.name, "_Z8Outlinedf");
  EXPECT_FALSE(clone.is_helper);
  const Function& kernel = FunctionNamed(*cubin, "divide");
  const Subroutine& helper = kernel.subroutines.at(0);
  EXPECT_THAT(helper.name, testing::StartsWith("__cuda_sm3x_div"));
  EXPECT_TRUE(helper.is_helper);
  EXPECT_EQ(FindSubroutine(kernel, helper.begin), &helper);
  EXPECT_EQ(FindSubroutine(kernel, helper.begin - kInstructionBytes), nullptr);
  EXPECT_EQ(FindSubroutine(kernel, helper.end), nullptr);
}

class CalleesTest : public EachCubin {
 protected:
  std::vector<std::string> Callees(std::string_view name) const {
    std::vector<std::string> names;
    for (const uint32_t i : Named(name).callees) names.push_back(cubin_->functions()[i].name);
    return names;
  }
};
INSTANTIATE_TEST_SUITE_P(Builds, CalleesTest,
                         testing::Values("linked_80", "linked_90", "debug_75", "debug_90"),
                         EachCubin::Name);

TEST_P(CalleesTest, ADirectCallHasOneCallee) {
  EXPECT_THAT(Callees("direct"), ElementsAre("_Z8Outlinedf"));
  EXPECT_THAT(Callees("tile"), IsEmpty());
  EXPECT_TRUE(Named("direct").is_kernel);
  EXPECT_FALSE(Named("_Z8Outlinedf").is_kernel);
}

TEST_P(CalleesTest, ACallThroughAPointerMayReachAnyFunctionWhoseAddressIsTaken) {
  EXPECT_THAT(Callees("indirect"), UnorderedElementsAre("_Z7Doubledf", "_Z7Squaredf"));
}

TEST_P(CalleesTest, AHelperWithItsOwnSectionIsMarked) {
  EXPECT_TRUE(Named(Callees("divide").at(0)).is_helper);
  EXPECT_FALSE(Named("_Z8Outlinedf").is_helper);
}

}  // namespace
}  // namespace warpline::symbolize
