#include "attribution/breakdown/patterns.h"

#include <gtest/gtest.h>

#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

// The text of `pattern` on line 2 of `source`.
std::string TextOf(const AccessPattern& pattern, const std::string& source = "") {
  const SourceFile file{.state = SourceFile::Text::kAsBuilt, .text = source};
  model::Kernel kernel{.lines = {{.location = Location{0, 2}, .patterns = {pattern}}}};
  DescribePatterns({&file, 1}, kernel);
  return kernel.lines[0].patterns[0].text;
}

TEST(Patterns, GiveTheDistanceBetweenThreadsUnlessTheyAreAdjacent) {
  EXPECT_EQ(TextOf({.access_bytes = 4, .stride_bytes = 16384}),
            "neighbouring threads are 16,384 bytes apart");
  EXPECT_EQ(TextOf({.access_bytes = 4, .stride_bytes = -12}),
            "neighbouring threads are 12 bytes apart");
  EXPECT_EQ(TextOf({.access_bytes = 4, .stride_bytes = 4}), "");
  EXPECT_EQ(TextOf({.access_bytes = 4}), "");
}

TEST(Patterns, NameTheTypeOfARowOnlyIfTheSourceDoes) {
  const AccessPattern narrow{.access_bytes = 4, .row_bytes = 128, .padded_row_bytes = 132};
  const AccessPattern wide{.access_bytes = 16, .row_bytes = 128, .padded_row_bytes = 144};
  const std::string floats = "__shared__ float tile[32][32];\nout[i] = tile[x][y];\n";
  EXPECT_EQ(TextOf(narrow, floats), "rows of 33 floats would have no conflict");
  EXPECT_EQ(TextOf(wide, floats), "rows of 36 floats would have no conflict");
  EXPECT_EQ(TextOf(wide, "__shared__ double t[9];\nt[x] = 1;"),
            "rows of 18 doubles would have no conflict");
  EXPECT_EQ(TextOf(wide), "rows of 144 bytes would have no conflict");
  for (const char* unclear : {"", "__shared__ T tile[32][32];\ntile[x][y] = 1;",
                              "__shared__ float other[32];\ntile[x][y] = 1;",
                              "__shared__ float a[9]; __shared__ int b[9];\na[x] = b[x];"}) {
    EXPECT_EQ(TextOf(narrow, unclear), "rows of 33 elements of 4 bytes would have no conflict")
        << unclear;
  }
}

TEST(Patterns, GoWithTheHardwaresCountsIfThoseShowWaste) {
  namespace metric = recording::metric;
  Scene scene;
  scene.Trace("Mixed", 1, 9000);
  const uint32_t store = scene.Pc("Mixed", Operation::kGlobalStore, "mix");
  scene.Emulate("Mixed", 10).patterns[scene.Key("Mixed")][store] = {.access_bytes = 4,
                                                                    .stride = 512};
  scene.Count("Mixed", "Mixed", store, 10);
  recording::FunctionCounts& hardware =
      scene.recording.counts.at({scene.Key("Mixed"), {}, kFullGrid}).functions[scene.Key("Mixed")];
  const auto patterns = [&](uint64_t sectors) {
    hardware[metric::kGlobalSectors][store] = sectors;
    hardware[metric::kGlobalSectorsIdeal][store] = 40;
    const Results results = scene.Analyze();
    EXPECT_EQ(results.kernels.at(0).counts_source, CountsSource::kHardware);
    return MarkedLine(results, results.kernels.at(0), "mix")->patterns;
  };
  EXPECT_TRUE(patterns(40).empty());
  EXPECT_EQ(patterns(320).at(0).operation, Operation::kGlobalStore);
  EXPECT_EQ(patterns(320).at(0).text, "neighbouring threads are 512 bytes apart");
}

}  // namespace
}  // namespace warpline::attribution
