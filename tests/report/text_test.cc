#include "report/text.h"

#include <gmock/gmock.h>

#include <random>

#include "report/numbers.h"

namespace warpline::report {
namespace {

using testing::ElementsAre;

TEST(Printable, KeepsTextInAnyScript) { EXPECT_EQ(Printable("é 漢字 e\u0301"), "é 漢字 e\u0301"); }

TEST(Printable, ReplacesWhatCouldSteerATerminal) {
  EXPECT_EQ(Printable("\x1b[2J"), "�[2J");
  EXPECT_EQ(Printable("a\u009bb\u202ec\x7f\r\n"), "a�b�c���");
  EXPECT_EQ(Printable(std::string("a\0b", 3)), "a�b");
}

TEST(Printable, GivesEachLatin1ByteOneColumn) {
  EXPECT_EQ(Printable("gr\xf6\xdf"
                      "e"),
            "gr��e");
}

TEST(Printable, ExpandsTabsByColumnsNotBytes) { EXPECT_EQ(Printable("漢\tx\ty"), "漢  x   y"); }

TEST(Width, CountsColumns) {
  EXPECT_EQ(Width("漢字"), 4);
  EXPECT_EQ(Width("e\u0301µ"), 2);
  EXPECT_EQ(AlignRight("漢", 3), " 漢");
}

TEST(Clip, NeverSplitsACharacter) {
  EXPECT_EQ(Clip("漢字漢", 4), "漢…");
  EXPECT_EQ(ClipStart("漢字漢", 4), "…漢");
  EXPECT_EQ(Clip("abcd", 4), "abcd");
}

TEST(Wrap, BreaksAtSpacesAndInsideLongWords) {
  EXPECT_EQ(Wrap("- ", "one two three", 9), "- one two\n  three\n");
  EXPECT_EQ(Wrap("", "abcdefgh", 5), "abcde\nfgh\n");
}

TEST(SourceLines, NumbersLinesAsACompilerDoes) {
  EXPECT_THAT(SourceLines("\uFEFFa\r\n\r\nb\nc\rd"), ElementsAre("a", "", "b", "c", "d"));
  EXPECT_THAT(SourceLines("a\n"), ElementsAre("a"));
  EXPECT_THAT(SourceLines(""), ElementsAre());
}

TEST(ClipKernelName, KeepsTheFunctorLongest) {
  const std::string name = "elementwise_kernel<direct_copy_kernel_cuda> [gpu_kernel_impl_nocast]";
  EXPECT_EQ(ClipKernelName(name, 68), name);
  EXPECT_EQ(ClipKernelName(name, 53), "elementwise_kernel<direct_copy_kernel_cuda> […nocast]");
  EXPECT_EQ(ClipKernelName(name, 33), "element…<direct_copy_kernel_cuda>");
  EXPECT_EQ(ClipKernelName("vectorized_kernel<Fill> [8]", 24), "vectorized_ke…<Fill> [8]");
  EXPECT_EQ(ClipKernelName("split_reduce<32, 16, int>", 20), "split_redu… 16, int>");
}

TEST(FileLabel, ShortensOnlyAHash) {
  EXPECT_EQ(FileLabel("/c/bb08ba72514109c97f9c21bafa2d1a67c14cff7b.cubin.cu"), "bb08ba72…cubin.cu");
  EXPECT_EQ(FileLabel("/c/sm90_mma_tma_gmma_ss_warpspecialized.hpp"),
            "sm90_mma_tma_gmma_ss_warpspecialized.hpp");
}

TEST(Text, AnyBytesBecomeTextThatFits) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string bytes(random() % 60, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string text = Printable(bytes + "漢字");
    const size_t width = 8 + random() % 30;
    ASSERT_EQ(Printable(text), text);
    ASSERT_LE(Width(Clip(text, width)), width);
    ASSERT_LE(Width(ClipKernelName("k<" + text + "> [" + text + "]", width)), width);
    ASSERT_LE(Width(ClipStart(text, width)), width);
    for (const std::string& piece : BreakSource(text, width, 3)) ASSERT_LE(Width(piece), width);
  }
}

TEST(Duration, KeepsThreeDigitsAcrossUnits) {
  EXPECT_EQ(Duration(999), "999 ns");
  EXPECT_EQ(Duration(999.6), "1.00 µs");
  EXPECT_EQ(Duration(9'996), "10.0 µs");
  EXPECT_EQ(Duration(999'700), "1.00 ms");
  EXPECT_EQ(Duration(5e12), "5000 s");
}

TEST(Percent, NeverRoundsToNothingOrToAll) {
  EXPECT_EQ(Percent(0), "0%");
  EXPECT_EQ(Percent(0.001), "<1%");
  EXPECT_EQ(Percent(0.999), ">99%");
  EXPECT_EQ(Percent(1), "100%");
}

TEST(Grouped, PartsThousands) {
  EXPECT_EQ(Grouped(999), "999");
  EXPECT_EQ(Grouped(1'234'567), "1,234,567");
}

}  // namespace
}  // namespace warpline::report
