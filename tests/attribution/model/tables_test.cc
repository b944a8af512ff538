#include <gtest/gtest.h>

#include <set>

#include "attribution/model/metrics.h"
#include "attribution/model/stall_reasons.h"
#include "attribution/model/uncounted_reasons.h"

namespace warpline::model {
namespace {

TEST(MetricTable, HasNoNameTwice) {
  std::set<std::string_view> names;
  std::set<std::string_view> recorded;
  for (const MetricRow& row : kMetrics) {
    EXPECT_TRUE(names.insert(row.name).second) << row.name;
    EXPECT_TRUE(recorded.insert(row.recorded_as).second) << row.name;
  }
}

TEST(StallTable, GivesEachRowItsOwnWordsAndEachReasonOneClass) {
  std::set<std::string_view> words;
  uint32_t producers = 0;
  for (const StallRow& row : kStalls) {
    EXPECT_TRUE(words.insert(row.words).second) << row.words;
    EXPECT_EQ(row.stall_class != ClassOf(FindStallReason(row.reason)), row.by_instruction)
        << row.words;
    EXPECT_EQ(producers & row.producers, 0) << row.words;
    producers |= row.producers;
  }
}

TEST(UncountedTable, HasOneRowForEachReason) {
  for (const UncountedRow& row : kUncountedReasons) EXPECT_EQ(&RowOf(row.reason), &row);
  EXPECT_EQ(std::size(kUncountedReasons),
            static_cast<size_t>(UncountedReason::kGpuLacksBasicMetrics) + 1);
}

}  // namespace
}  // namespace warpline::model
