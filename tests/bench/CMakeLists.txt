add_test(NAME counts_benchmark
  COMMAND ${WARPLINE_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_comparison.py)
set_tests_properties(counts_benchmark PROPERTIES LABELS report TIMEOUT 300
  ENVIRONMENT "WARPLINE_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
