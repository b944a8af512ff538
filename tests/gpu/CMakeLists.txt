# The tests that need a GPU. The target gpu_tests builds all that they run.
# See docs/maintainers/testing.md.
add_subdirectory(programs)

file(GLOB topics CONFIGURE_DEPENDS test_*.py)
foreach(file ${topics})
  cmake_path(GET file STEM topic)
  string(REPLACE test_ gpu. name ${topic})
  add_test(NAME ${name} COMMAND ${WARPLINE_PYTEST} ${file})
  set_tests_properties(${name} PROPERTIES LABELS gpu RESOURCE_LOCK gpu TIMEOUT 900
    SKIP_REGULAR_EXPRESSION "there is no GPU"
    ENVIRONMENT "WARPLINE_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()
