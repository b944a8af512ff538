# The same program with debug information, and without.
foreach(kind lines plain)
  add_executable(host_program_${kind} host_program.cc)
  warpline_configure(host_program_${kind})
  set_target_properties(host_program_${kind} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin UNITY_BUILD OFF)
  target_compile_options(host_program_${kind} PRIVATE -O2 $<IF:$<STREQUAL:${kind},lines>,-g,-g0>)
  target_link_libraries(host_program_${kind} PRIVATE fake_app warpline ${CMAKE_DL_LIBS})
endforeach()

add_test(NAME callers COMMAND ${WARPLINE_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(callers PROPERTIES LABELS callers TIMEOUT 300
  ENVIRONMENT "WARPLINE_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
