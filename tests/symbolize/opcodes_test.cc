#include "symbolize/opcodes.h"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "tests/symbolize/cubins.h"
#include "tests/symbolize/every_opcode.h"

namespace warpline::symbolize {
namespace {

using enum Operation;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Pair;

using OpcodeTableTest = EveryOpcode;
INSTANTIATE_TEST_SUITE_P(Architectures, OpcodeTableTest, EveryOpcode::Architectures(),
                         testing::PrintToStringParamName());

TEST_P(OpcodeTableTest, NamesEveryOpcodeAsNvdisasmDoes) {
  const std::set<std::string> not_in_kernels{
      "AL2P", "ALD", "AST", "CSMTEST", "IPA", "ISBERD", "ISBEWR", "KILL", "LDTRAM", "OUT", "PIXLD"};
  std::map<std::string, std::string_view> misnamed;
  for (const Specimen& specimen : specimens_) {
    const bool left_out =
        not_in_kernels.contains(specimen.mnemonic) || specimen.mnemonic.starts_with("__");
    const std::string_view ours = LookUpOpcode(GetParam(), {specimen.code, 0}).mnemonic;
    if (ours != (left_out ? "" : specimen.mnemonic)) misnamed[specimen.mnemonic] = ours;
  }
  EXPECT_THAT(misnamed, IsEmpty());
}

// The opcodes of a kernel, with what each does.
using Operations = std::map<std::string_view, Operation>;

class RecentOpcodeTest : public EachCubin {
 protected:
  Operations OperationsOf(std::string_view kernel) const {
    Operations operations;
    const auto code = cubin_->Decode(Named(kernel));
    for (const DecodedInstruction& each : code->instructions()) {
      operations[each.opcode] = each.operation;
    }
    return operations;
  }

  void ExpectIn(std::string_view kernel, const Operations& expected) const {
    EXPECT_THAT(OperationsOf(kernel), IsSupersetOf(expected)) << kernel;
  }
};

using HopperOpcodeTest = RecentOpcodeTest;
INSTANTIATE_TEST_SUITE_P(Builds, HopperOpcodeTest, testing::Values("recent_90a"), EachCubin::Name);

TEST_P(HopperOpcodeTest, SaysWhatRareInstructionsDo) {
  ExpectIn("warpgroup_bits", {{"BGMMA", kTensor}});
  ExpectIn("remote", {{"REDAS", kSharedAtomic}, {"VHMNMX", kFloat16}});
  ExpectIn("multicast", {{"LDGMC", kGlobalLoad}});
  ExpectIn("queries", {{"TXQ", kTexture}, {"SURED", kTexture}});
}

using Sm100OpcodeTest = RecentOpcodeTest;
INSTANTIATE_TEST_SUITE_P(Builds, Sm100OpcodeTest, testing::Values("recent_100a"), EachCubin::Name);

TEST_P(Sm100OpcodeTest, PairsAndMixedPrecisionAreFloat32) {
  ExpectIn("pairs", {{"FADD2", kFloat32}, {"FMUL2", kFloat32}, {"FFMA2", kFloat32}});
  ExpectIn("mixed", {{"FHADD", kFloat32}, {"FHFMA", kFloat32}});
}

TEST_P(Sm100OpcodeTest, AProductIsNamedForItsInputs) {
  const std::map<std::string, std::string> products{
      {"product_f16", "UTCHMMA"},        {"product_tf32", "UTCHMMA"},
      {"product_i8", "UTCIMMA"},         {"product_f8", "UTCQMMA"},
      {"product_scaled_f8", "UTCQMMA"},  {"product_scaled_f4", "UTCOMMA"},
      {"product_scaled_nvf4", "UTCOMMA"}};
  for (const auto& [kernel, opcode] : products) {
    Operations tensor = OperationsOf(kernel);
    std::erase_if(tensor, [](const auto& each) { return each.second != kTensor; });
    EXPECT_THAT(tensor, ElementsAre(Pair(opcode, kTensor))) << kernel;
  }
}

TEST_P(Sm100OpcodeTest, SaysWhatTheInstructionsOfTensorMemoryDo) {
  ExpectIn("tensor_memory", {{"UTCCP", kTensor},
                             {"UTCSHIFT", kTensor},
                             {"UTCBAR", kOther},
                             {"LDTM", kOther},
                             {"STTM", kOther}});
}

TEST_P(Sm100OpcodeTest, UniformWritesAreAccessesToMemory) {
  ExpectIn("clear", {{"UMEMSETS", kSharedStore}});
  ExpectIn("release", {{"USTGR", kGlobalStore}, {"UREDGR", kGlobalAtomic}});
}

TEST_P(Sm100OpcodeTest, AUseWaitsForItsLoadFromTensorMemory) {
  const Function& kernel = Named("tensor_memory");
  EXPECT_THAT(cubin_->Decode(kernel)->Producers(PcsOf(*cubin_, kernel, "STG").at(0)),
              testing::Contains(PcsOf(*cubin_, kernel, "LDTM").at(0)));
}

using Sm120OpcodeTest = RecentOpcodeTest;
INSTANTIATE_TEST_SUITE_P(Builds, Sm120OpcodeTest, testing::Values("recent_120a"), EachCubin::Name);

TEST_P(Sm120OpcodeTest, ScaledProductsUseTheTensorCores) {
  ExpectIn("scaled", {{"OMMA", kTensor}, {"QMMA", kTensor}});
}

}  // namespace
}  // namespace warpline::symbolize
