#include <gtest/gtest.h>

#include "fuzz/targets.h"

namespace warpline::fuzz {
namespace {

// Keeps the targets working between runs of the fuzzer. A target aborts when it fails.
TEST(FuzzTargetsTest, AcceptTheirSeedsWholeAndCut) {
  for (const Target& target : Targets()) {
    for (const std::string& seed : target.seeds()) {
      ASSERT_FALSE(seed.empty()) << target.name;
      target.run(seed);
      target.run(seed.substr(0, seed.size() / 2));
    }
  }
}

}  // namespace
}  // namespace warpline::fuzz
