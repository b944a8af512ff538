#include <gmock/gmock.h>

#include "symbolize/elf_file.h"
#include "symbolize/flow_graph.h"
#include "tests/symbolize/cubins.h"

namespace warpline::symbolize {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class DecodeTest : public EachCubin {
 protected:
  std::vector<uint32_t> Pcs(std::string_view kernel, std::string_view opcode) const {
    return PcsOf(*cubin_, Named(kernel), opcode);
  }
  std::vector<uint32_t> Producers(std::string_view kernel, uint32_t pc) const {
    return cubin_->Decode(Named(kernel))->Producers(pc);
  }
  DecodedInstruction First(std::string_view kernel, std::string_view opcode) const {
    const uint32_t pc = Pcs(kernel, opcode).at(0);
    return cubin_->Decode(Named(kernel))->instructions()[pc / kInstructionBytes];
  }
};
INSTANTIATE_TEST_SUITE_P(Builds, DecodeTest,
                         testing::Values("all_75", "all_80", "all_90", "all_100", "all_120"),
                         EachCubin::Name);

TEST_P(DecodeTest, SaysWhatInstructionsDo) {
  EXPECT_EQ(First("tile", "LDG").operation, Operation::kGlobalLoad);
  EXPECT_EQ(First("tile", "STS").operation, Operation::kSharedStore);
  EXPECT_EQ(First("tile", "BAR").operation, Operation::kBarrier);
  EXPECT_EQ(First("spill", "LDL").operation, Operation::kLocalLoad);
  EXPECT_EQ(First("reals", "DFMA").operation, Operation::kFloat64);
  EXPECT_EQ(First("tensors", "HMMA").operation, Operation::kTensor);
  EXPECT_EQ(First("textures", "TEX").operation, Operation::kTexture);
}

TEST_P(DecodeTest, AUseWaitsForItsLoad) {
  EXPECT_THAT(Producers("straight", Pcs("straight", "FMUL").at(0)),
              ElementsAre(Pcs("straight", "LDG").at(0)));
  EXPECT_THAT(Producers("straight", Pcs("straight", "EXIT").at(0)), IsEmpty());
  EXPECT_THAT(Producers("straight", Named("straight").code.size()), IsEmpty());
}

TEST_P(DecodeTest, AUseInALoopWaitsForTheLoadOfTheTurnBefore) {
  const uint32_t use = Pcs("either", "FMUL").at(0);
  const uint32_t load = Pcs("either", "LDG").at(1);
  ASSERT_GT(load, use);
  EXPECT_THAT(Producers("either", use), Contains(load));
}

TEST_P(DecodeTest, WaitingForAGroupOfCopiesWaitsForThoseCopies) {
  if (cubin_->sm_version() < 80) {
    EXPECT_THAT(Pcs("staged", "LDGSTS"), IsEmpty());
    return;
  }
  const std::vector<uint32_t> copies = Pcs("staged", "LDGSTS"), waits = Pcs("staged", "DEPBAR");
  EXPECT_THAT(Producers("staged", waits.at(0)), ElementsAre(copies.at(0)));
  EXPECT_THAT(Producers("staged", waits.at(1)), Contains(copies.at(1)));
}

TEST_P(DecodeTest, ACallNamesItsSubroutine) {
  EXPECT_EQ(First("direct", "CALL").called_pc, Named("direct").subroutines.at(0).begin);
  EXPECT_EQ(First("divide", "CALL").called_pc, Named("divide").subroutines.at(0).begin);
  EXPECT_EQ(First("indirect", "CALL").called_pc, std::nullopt);
}

TEST_P(DecodeTest, EveryCaseOfASwitchCanBeReached) {
  const std::string name = ".nv.info.pick";
  const auto jumps = ReadIndirectJumps(ElfFile::Parse(image_)->Find(name)->data);
  const FlowGraph graph(cubin_->sm_version(), Named("pick"), jumps);
  for (uint32_t i = 1; i <= Pcs("pick", "EXIT").back() / kInstructionBytes; ++i) {
    EXPECT_FALSE(graph.Predecessors(i).empty()) << i;
  }
  const uint32_t after_exit = Pcs("pick", "EXIT").back() / kInstructionBytes + 1;
  EXPECT_THAT(graph.Predecessors(after_exit).front(), after_exit);  // A branch to itself.
  EXPECT_EQ(graph.Predecessors(after_exit).size(), 1);
}

TEST(DecodeLinkedTest, ACallNamesAFunctionInAnotherSection) {
  for (const char* name : {"linked_80", "linked_90", "debug_90"}) {
    const auto cubin = OpenImage(CubinImage(name));
    const Function& kernel = FunctionNamed(*cubin, "direct");
    const uint32_t call = PcsOf(*cubin, kernel, "CALL").at(0) / kInstructionBytes;
    EXPECT_EQ(cubin->Decode(kernel)->instructions()[call].called_function,
              &FunctionNamed(*cubin, "_Z8Outlinedf") - cubin->functions().data());
  }
}

TEST(DecodeFutureTest, AnUnknownArchitectureHasLinesButIsNotDecoded) {
  std::string image = CubinImage("all_120");
  image[offsetof(Elf64_Ehdr, e_flags) + 1] = static_cast<char>(130);
  const auto cubin = OpenImage(image);
  EXPECT_EQ(cubin->sm_version(), 130);
  EXPECT_EQ(cubin->Decode(FunctionNamed(*cubin, "deep")), nullptr);
  EXPECT_EQ(cubin->Frames(FunctionNamed(*cubin, "deep"), 0).size(), 1);
}

}  // namespace
}  // namespace warpline::symbolize
