#include "symbolize/names.h"

#include <gmock/gmock.h>

#include <set>

namespace warpline::symbolize {
namespace {

using ::testing::ElementsAre;
using Names = std::vector<std::string>;

// void lib::detail::Sweep<Policy0<int>, ..., Policy199<int>, LAST>(float*)
std::string LongName(const std::string& last) {
  std::string name = "_ZN3lib6detail5SweepI";
  for (int i = 0; i < 200; ++i) {
    const std::string type = "Policy" + std::to_string(i);
    name += std::to_string(type.size()) + type + "IiE";
  }
  return name + last + "EEvPf";
}

TEST(NamesTest, DemanglesOnlyWhatIsMangled) {
  EXPECT_EQ(Demangle("_Z4scanIfEvPT_i"), "void scan<float>(float*, int)");
  for (const char* plain : {"", "f", "softmax_kernel", "_Z", "_Z9broken"}) {
    EXPECT_EQ(Demangle(plain), plain);
    EXPECT_EQ(ShortName(plain), plain);
  }
}

TEST(NamesTest, AShortNameHasNoReturnTypeOrParameters) {
  EXPECT_EQ(ShortName("_Z4scanIfEvPT_i"), "scan<float>");
  EXPECT_EQ(ShortName("_ZN2ns3BoxIS_IiEElsEi"), "ns::Box<ns<int>>::operator<<");
  EXPECT_EQ(ShortName("_ZZ4mainENKUliE_clEi"), "main::{lambda(int)#1}::operator()");
}

TEST(NamesTest, NamespacesThatNobodyWroteAreLeftOut) {
  EXPECT_EQ(ShortName("_ZN3cub17CUB_300001_SM_9006ReduceEv"), "cub::Reduce");
  EXPECT_EQ(ShortName("_ZN12_GLOBAL__N_14stepEv"), "step");
  EXPECT_EQ(ShortName("_ZN29_INTERNAL_64b4f283_4_a_cu_abc4stepEv"), "step");
  EXPECT_EQ(ShortName("__nv_static_21__64b4f283_4_a_cu_main__Z4stepv"), "step");
}

TEST(NamesTest, AVeryLongNameIsDemangledAndShortened) {
  const std::string name = LongName("f");
  ASSERT_GT(name.size(), 2000);
  EXPECT_THAT(Demangle(name), testing::EndsWith("Policy199<int>, float>(float*)"));
  EXPECT_EQ(ShortName(name), "lib::detail::Sweep<Policy0...>");
}

TEST(NamesTest, AShortNameIsCutBetweenCharacters) {
  std::string name;
  for (int i = 0; i < 100; ++i) name += "é";
  EXPECT_THAT(ShortName(name), testing::MatchesRegex("(é){14}\\.\\.\\.(é){14}"));
}

TEST(NamesTest, ANameThatWouldGrowWithoutBoundStaysMangled) {
  // Each type is a pair of the one before.
  std::string name = "_Z1f1PIiiE";
  for (const char previous : std::string("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    name += std::string("S_IS") + previous + "_S" + previous + "_E";
  }
  EXPECT_THAT(Demangle(name.substr(0, 20)), testing::StartsWith("f(P<int, int>, P<P<int"));
  EXPECT_EQ(Demangle(name), name);
  const std::string deep = "_Z1f" + std::string(kMaxMangledBytes - 5, 'P') + "i";
  EXPECT_EQ(Demangle(deep), deep);
}

// Two instances of PyTorch's copy, which differ in the type that a nested lambda takes.
std::string CopyKernel(const std::string& lambda) {
  return "_ZN2at6native18elementwise_kernelILi128ELi4EZNS0_22gpu_kernel_impl_nocastIZZZNS0_"
         "23direct_"
         "copy_kernel_cudaERNS_18TensorIteratorBaseEENKUlvE_clEvENKUlvE" +
         lambda + "E_EEvS4_RKT_EUliE_EEviT1_";
}

TEST(NamesTest, AGenericKernelKeepsItsFunctor) {
  EXPECT_THAT(DistinctShortNames(Names{CopyKernel("_clEvEUlf"), CopyKernel("0_clEvEUld")}),
              ElementsAre("elementwise_kernel<direct_copy_kernel_cuda> [float]",
                          "elementwise_kernel<direct_copy_kernel_cuda> [double]"));
  EXPECT_EQ(
      ShortName("_ZN2at6native18elementwise_kernelILi128ELi4EZNS0_22gpu_kernel_impl_nocastINS0_"
                "13BinaryFunctorIfffNS0_15binary_internal10MulFunctorIfEEEEEEvRNS_"
                "18TensorIteratorBaseERKT_EUliE_EEviT1_"),
      "elementwise_kernel<MulFunctor>");
  EXPECT_EQ(ShortName("_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_"
                      "addIfEESt5arrayIPcLm3EEEEviT0_T1_"),
            "vectorized_elementwise_kernel<CUDAFunctor_add>");
  EXPECT_EQ(ShortName("_ZN2at6native13reduce_kernelILi512ELi1ENS0_8ReduceOpIfNS0_"
                      "7MeanOpsIffffEEjfLi4EEEEEvT1_"),
            "reduce_kernel<MeanOps>");
}

TEST(NamesTest, CudnnsAttentionKeepsTheWordsForWhatItDoes) {
  EXPECT_THAT(ShortName("cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_knob_7_"
                        "64x128x128_4x1x1_cga1x1x1_kernel0_0"),
              testing::StartsWith("cudnn_sdpa_sm90_flash_fprop"));
}

TEST(NamesTest, NumbasTagsAreLeftOut) {
  const auto gelu = [](const std::string& version, const std::string& type) {
    return "_ZN6cudapy8__main__4geluB2" + version + "B12cw51cXTLSUwvE5ArrayI" + type +
           "Li1E1C7mutable7alignedE";
  };
  EXPECT_EQ(ShortName(gelu("v1", "f")), "gelu");
  EXPECT_THAT(DistinctShortNames(Names{gelu("v1", "f"), gelu("v2", "d")}),
              ElementsAre("gelu [float]", "gelu [double]"));
}

TEST(DistinctNamesTest, VariantsShowTheSettingsInWhichTheyDiffer) {
  const std::vector<std::string_view> settings{"x:*fp16\nD=8\nBM=64\n", "x:*fp16\nD=8\nBM=32\n",
                                               "x:*fp32\nD=8\nBM=32\n", "", "D=8\n"};
  EXPECT_THAT(
      DistinctShortNames(Names{"mm", "mm", "mm", "mm", "alone"}, settings),
      ElementsAre("mm [BM=64]", "mm [BM=32, x:*fp16]", "mm [BM=32, x:*fp32]", "mm", "alone"));
}

TEST(DistinctNamesTest, AddsOnlyWhatTellsNamesakesApart) {
  EXPECT_THAT(DistinctShortNames(Names{"_Z4stepPf", "_Z4scanPf", "_Z4stepPd"}),
              ElementsAre("step [float]", "scan", "step [double]"));
  EXPECT_THAT(DistinctShortNames(Names{LongName("f"), LongName("d")}),
              ElementsAre(testing::EndsWith("> [float]"), testing::EndsWith("> [double]")));
}

TEST(DistinctNamesTest, FindsTheDifferenceInsideALibrarysLongWord) {
  const std::string head = "sm90_xmma_gemm_f16f16_f16f32_f32_", tail(40, 'x');
  EXPECT_THAT(DistinctShortNames(Names{head + "tn_" + tail, head + "nt_" + tail}),
              ElementsAre(testing::EndsWith(" [tn]"), testing::EndsWith(" [nt]")));
}

TEST(DistinctNamesTest, NumbersWhatDemanglesAlike) {
  EXPECT_THAT(DistinctShortNames(Names{"_Z4stepv", "_ZL4stepv", "step #2", "_Z4stepv"}),
              ElementsAre("step", "step #3", "step #2", "step #4"));
}

}  // namespace
}  // namespace warpline::symbolize
