add_library(profiling_plugin MODULE plugin.cc)
warpline_configure(profiling_plugin)
set_target_properties(profiling_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(profiling_plugin PRIVATE warpline)

warpline_test(inject SOURCES inject_test.cc USES warpline_recording util)
add_dependencies(inject_test fake_cuda_program fake_nvperf profiling_plugin warpline_cli
  warpline_inject)
