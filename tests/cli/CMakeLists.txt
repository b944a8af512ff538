add_executable(part_writer run/part_writer.cc)
warpline_configure(part_writer)
set_target_properties(part_writer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(part_writer PRIVATE warpline_recording warpline_sampling)

warpline_test(run SOURCES doctor/doctor_test.cc output_test.cc run/run_test.cc
  USES warpline_recording util)
add_dependencies(run_test part_writer warpline_cli warpline_inject)
warpline_test_cubin(scale SOURCE scale.cu FOR run_test)
warpline_test_cubin(scale_plain SOURCE scale.cu FLAGS -O3 FOR run_test)
warpline_test_cubin(emulated SOURCE cubins/emulated.cu FOR run_test)
warpline_test_cubin(emulated_plain SOURCE cubins/emulated.cu FLAGS -O3 FOR run_test)
warpline_test_cubin(emulated_fat SOURCE cubins/emulated.cu FATBIN FOR run_test)

add_test(NAME commands
  COMMAND ${WARPLINE_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/recordings/test_report.py
    ${CMAKE_CURRENT_SOURCE_DIR}/cubins/test_emulate.py)
set_tests_properties(commands PROPERTIES LABELS report TIMEOUT 300
  ENVIRONMENT "WARPLINE_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1"
  ENVIRONMENT_MODIFICATION PATH=path_list_append:${CUDAToolkit_BIN_DIR})
