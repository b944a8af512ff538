#include "report/page/html.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/report/made_up.h"

namespace warpline::report {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(Html, LetsNoTextEndItsScript) {
  std::ostringstream page;
  WriteHtml(page, ResultsFullOf("</script><!--<b>"), {}, nullptr, nullptr);
  EXPECT_THAT(page.str(), HasSubstr("\\u003c/script>\\u003c!--"));
  EXPECT_THAT(page.str(), Not(HasSubstr("<b>")));
}

TEST(Html, HoldsNoSourceThatItsKernelsDoNotUse) {
  Results results = GatherResults();
  results.files.push_back({"/src/other.cu", true, SourceFile::Text::kAsBuilt, "unrelated_code"});
  std::ostringstream page;
  WriteHtml(page, results, {}, nullptr, nullptr);
  EXPECT_THAT(page.str(), HasSubstr("in[index[i]]"));
  EXPECT_THAT(page.str(), Not(HasSubstr("unrelated_code")));
}

}  // namespace
}  // namespace warpline::report
