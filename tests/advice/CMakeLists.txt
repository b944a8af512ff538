warpline_test(advice
  SOURCES
    fixes_test.cc
    occupancy_test.cc
    partial_counts_test.cc
    proposals_test.cc
    rates_test.cc
    traffic_test.cc
    verdict_test.cc
    compare/callers_test.cc compare/compare_test.cc
    rules/overlap_test.cc
    rules/rules_test.cc
  USES warpline_advice warpline_cuda_headers)
