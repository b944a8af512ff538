add_library(profiling_plugin MODULE plugin.cc)
warpline_configure(profiling_plugin)
set_target_properties(profiling_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(profiling_plugin PRIVATE warpline)

warpline_test(inject SOURCES inject_test.cc USES warpline_recording util)
add_dependencies(inject_test fake_cuda_program fake_nvperf profiling_plugin warpline_cli
  warpline_inject)

set(python_environment PYTHONDONTWRITEBYTECODE=1 WARPLINE_TEST_BUILD=${PROJECT_BINARY_DIR}
  WARPLINE_TEST_NVCC=${CUDAToolkit_NVCC_EXECUTABLE} WARPLINE_TEST_NVRTC=${CUDA_nvrtc_LIBRARY})
add_test(NAME python_programs
  COMMAND ${WARPLINE_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_python_programs.py)
set_tests_properties(python_programs PROPERTIES LABELS inject TIMEOUT 300
  ENVIRONMENT "${python_environment}")
