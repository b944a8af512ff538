warpline_test(advice
  SOURCES compare_test.cc occupancy_test.cc partial_counts_test.cc rules_test.cc verdict_test.cc
  USES warpline_advice)
