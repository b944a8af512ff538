add_test(NAME docs.links
  COMMAND ${WARPLINE_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_links.py)
set_tests_properties(docs.links PROPERTIES LABELS docs ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
