#include "advice/fixes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace warpline::advice {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Language Judge(const std::string& name, const std::string& path, bool is_user_code = true) {
  model::Kernel kernel{.mangled_name = name};
  kernel.name = name;
  if (!path.empty()) kernel.lines.push_back({.location = Location{.file = 0, .line = 1}});
  const SourceFile file{.path = path, .is_user_code = is_user_code};
  return LanguageOf(kernel, {&file, 1});
}

TEST(AKernelsLanguage, FollowsItsFileAndItsName) {
  EXPECT_EQ(Judge("_Z5scalePf", "/src/scale.cu"), Language::kCuda);
  EXPECT_EQ(Judge("_Z5scalePf", ""), Language::kCuda);
  EXPECT_EQ(Judge("scale", "/src/scale.py"), Language::kTriton);
  EXPECT_EQ(Judge("_ZN8__main__5scaleE", "/src/scale.py"), Language::kNumba);
  EXPECT_EQ(Judge("triton_poi_fused_0", "/tmp/torchinductor_me/ab/c.py"), Language::kLibrary);
  EXPECT_EQ(Judge("Sort", "/usr/include/cub/sort.cuh", false), Language::kLibrary);
  EXPECT_EQ(Judge("nvjet_hsh_128x256_64x4", ""), Language::kLibrary);
  EXPECT_EQ(Judge("void at::native::elementwise_kernel<128>", ""), Language::kLibrary);
}

TEST(AFix, IsWordedForEachLanguageThatItsUserWrites) {
  for (int i = 0; i <= static_cast<int>(Fix::kLessWorkBetweenProducts); ++i) {
    const auto fix = static_cast<Fix>(i);
    EXPECT_THAT(FixText(fix, Language::kCuda), testing::EndsWith("."));
    for (const Language python : {Language::kTriton, Language::kNumba}) {
      EXPECT_THAT(std::string(FixText(fix, python)),
                  testing::AllOf(testing::EndsWith("."), Not(ContainsRegex("__|float4|0\\.5f"))));
    }
  }
  EXPECT_THAT(FixText(Fix::kMoreStages, Language::kTriton), HasSubstr("num_stages"));
  EXPECT_THAT(FixText(Fix::kSinglePrecision, Language::kNumba), HasSubstr("float32"));
  EXPECT_EQ(FixText(Fix::kCoalesce, Language::kLibrary), "");
}

}  // namespace
}  // namespace warpline::advice
