add_executable(fake_server server.cc)
warpline_configure(fake_server)
set_target_properties(fake_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(fake_server PRIVATE fake_app Threads::Threads)

foreach(part attach serve)
  add_test(NAME ${part}
    COMMAND ${WARPLINE_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py)
  set_tests_properties(${part} PROPERTIES LABELS attach TIMEOUT 300
    ENVIRONMENT "WARPLINE_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()
