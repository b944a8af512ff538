#include "symbolize/unit_strings.h"

#include <gmock/gmock.h>

namespace warpline::symbolize {
namespace {

using ::testing::ElementsAre;
using Units = std::vector<std::vector<size_t>>;

constexpr std::string_view kFourStrings("a\0bb\0ccc\0dddd\0", 14);

TEST(UnitStringsTest, UnitsFollowOneAnother) {
  EXPECT_THAT(PlaceUnitStrings(kFourStrings, Units{{0}, {}, {0, 3}, {0}}),
              ElementsAre(0, std::nullopt, 2, 9));
}

TEST(UnitStringsTest, LengthsShowWhereAUnitLiesAmongUnusedStrings) {
  EXPECT_THAT(PlaceUnitStrings(kFourStrings, Units{{}, {0, 4}}), ElementsAre(std::nullopt, 5));
}

TEST(UnitStringsTest, AUnitThatFitsInTwoPlacesOrNoneIsNotGuessed) {
  EXPECT_THAT(PlaceUnitStrings(kFourStrings, Units{{0}, {0}}), ElementsAre(0, std::nullopt));
  EXPECT_THAT(PlaceUnitStrings(kFourStrings, Units{{0}, {0, 1}}), ElementsAre(0, std::nullopt));
}

}  // namespace
}  // namespace warpline::symbolize
