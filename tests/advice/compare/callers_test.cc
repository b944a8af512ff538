#include "advice/compare/callers.h"

#include <gmock/gmock.h>

#include <vector>

namespace warpline::advice {
namespace {

using testing::ElementsAre;

Results LaunchingFrom(const std::vector<HostFrame>& frames) {
  Results results{.host_frames = frames};
  for (uint32_t i = 0; i < frames.size(); ++i)
    results.host_lines.push_back({.frame = i, .launches = 1, .time_ns = 1000});
  return results;
}

// For each row, the index of its new line, or -1 if it was removed. The old lines come first.
std::vector<int> Partners(const std::vector<HostFrame>& before,
                          const std::vector<HostFrame>& after) {
  std::vector<int> partners;
  for (const CallerComparison& row : MatchCallers(LaunchingFrom(before), LaunchingFrom(after)))
    partners.push_back(row.new_line ? static_cast<int>(*row.new_line) : -1);
  return partners;
}

TEST(HostLines, MatchWithoutTheClassThatCompiledCodeLacks) {
  const std::vector<HostFrame> eager = {{"Mlp.forward", "/a/model.py", 10, "return f(x)"},
                                        {"Norm.forward", "/a/model.py", 20, "return f(x)"}};
  EXPECT_THAT(Partners(eager, {{"forward", "/b/model.py", 20, "return f(x)"}}), ElementsAre(-1, 0));
  EXPECT_THAT(Partners(eager, {{"forward", "/b/model.py", 12, "return f(x)"}}), ElementsAre(0, -1));
  EXPECT_THAT(Partners(eager, {{"backward", "/b/model.py", 10, "return f(x)"}}),
              ElementsAre(-1, -1, 0));
}

TEST(HostLines, PreferTheirOwnClassWhereLinesHaveMoved) {
  EXPECT_THAT(Partners({{"Mlp.forward", "model.py", 10, "return f(x)"},
                        {"Norm.forward", "model.py", 20, "return f(x)"}},
                       {{"Norm.forward", "model.py", 10, "return f(x)"}}),
              ElementsAre(-1, 0));
}

TEST(HostLines, WithoutANumberKeepTheirWholeName) {
  EXPECT_THAT(Partners({{"liba.so+0x10"}}, {{"libb.so+0x10"}}), ElementsAre(-1, 0));
}

}  // namespace
}  // namespace warpline::advice
