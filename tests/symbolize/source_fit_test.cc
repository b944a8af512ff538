#include "symbolize/source_fit.h"

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "symbolize/line_program.h"
#include "tests/symbolize/cubins.h"

namespace warpline::symbolize {
namespace {

class Outlines : public EachCubin {};
INSTANTIATE_TEST_SUITE_P(Cubins, Outlines,
                         testing::Values("all_75", "all_90", "all_120", "debug_90", "cub",
                                         "linked_90", "triton"),
                         EachCubin::Name);

TEST_P(Outlines, HaveTheFilesAndLinesThatLibdwFinds) {
  std::map<std::string, SourceOutline> by_path;
  for (SourceOutline& outline : OutlineSources(image_)) by_path[outline.file.path] = outline;
  ASSERT_EQ(by_path.size(), cubin_->files().size());
  for (const File& file : cubin_->files()) {
    EXPECT_EQ(by_path[file.path].file.size, file.size) << file.path;
    EXPECT_EQ(by_path[file.path].file.mtime, file.mtime) << file.path;
  }
  for (const Function& function : cubin_->functions()) {
    for (uint32_t pc = 0; pc < function.code.size(); pc += kInstructionBytes) {
      const std::vector<Frame> frames = cubin_->Frames(function, pc);
      if (frames.empty()) continue;
      ASSERT_TRUE(by_path[cubin_->files()[frames[0].file].path].lines.contains(frames[0].line));
    }
  }
}

TEST(SourceFit, RealSourcesFitTheirLineTablesUntilALineIsAdded) {
  size_t kernels = 0;
  for (const SourceOutline& outline : OutlineSources(CubinImage("all_90"))) {
    if (outline.kernels.empty()) continue;
    kernels += outline.kernels.size();
    std::ostringstream text;
    text << std::ifstream(outline.file.path).rdbuf();
    EXPECT_TRUE(FitsAsCuda(outline, text.str())) << outline.file.path;
    EXPECT_FALSE(FitsAsCuda(outline, "\n" + text.str())) << outline.file.path;
  }
  EXPECT_GT(kernels, 10);
}

TEST(SourceFit, ADamagedLineProgramHasOnlyRowsOfItsOwnFiles) {
  const std::string image = CubinImage("all_90");
  const std::string_view table = ElfFile::Parse(image)->Find(".debug_line")->data;
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string damaged = image;
    const size_t reach = round % 2 == 0 ? 64 : table.size();
    for (int i = 0; i < 3; ++i) {
      damaged[table.data() - image.data() + random() % reach] = static_cast<char>(random());
    }
    const LineProgram program = ReadLineProgram(*ElfFile::Parse(damaged), ".debug_line");
    for (const LineRow& row : program.rows) ASSERT_FALSE(row.file >= program.files.size());
  }
}

constexpr char kScaleText[] = R"(template <typename T> __global__ void scale(T* x) {
  // Doubles one value.
  x[threadIdx.x] *= 2;
}
)";

bool FitsWith(std::string_view old_part, std::string_view new_part) {
  const SourceOutline outline{.lines = {1, 3, 4}, .kernels = {{"_Z5scaleIfEvPT_", 1, 4}}};
  return FitsAsCuda(
      outline, absl::StrReplaceAll(kScaleText, {{std::string(old_part), std::string(new_part)}}));
}

TEST(SourceFit, LineEndsAndAByteOrderMarkDoNotMatter) {
  EXPECT_TRUE(FitsWith("\n", "\r\n"));
  EXPECT_TRUE(FitsWith("template", "\xef\xbb\xbftemplate"));
}

TEST(SourceFit, OtherTextsDoNotFit) {
  EXPECT_FALSE(FitsWith("scale", "rescale"));
  EXPECT_FALSE(FitsWith("__global__", ""));
  EXPECT_FALSE(FitsWith("  x[", "  // x["));
  EXPECT_FALSE(FitsWith("2;\n", "2;\n  x[0] = 1;\n"));
  EXPECT_FALSE(FitsWith("  // Doubles one value.\n", ""));
  EXPECT_FALSE(FitsWith("template", "code = \"\"\"template"));
  EXPECT_FALSE(FitsAsCuda({.lines = {1}}, kScaleText));
}

TEST(SourceFit, PythonMustDefineTheKernelOrCompileSomething) {
  const SourceOutline kernel{.lines = {2}, .kernels = {{"_ZN6cudapy4geluB2v1Ef", 2, 2}}};
  EXPECT_TRUE(FitsAsPython(kernel, "import math\ndef gelu(x): pass\n"));
  EXPECT_FALSE(FitsAsPython(kernel, "import math\ntoken = 'hunter2'\n"));
  EXPECT_FALSE(FitsAsPython(kernel, "@cuda.jit"));
  EXPECT_TRUE(FitsAsPython({.lines = {2}}, "\xef\xbb\xbf@wp.func\r\ndef helper(): pass\r\n"));
  EXPECT_FALSE(FitsAsPython({.lines = {1}}, "token = 'hunter2'\n"));
}

}  // namespace
}  // namespace warpline::symbolize
