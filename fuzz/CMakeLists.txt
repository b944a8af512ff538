# The targets are built and tested with the rest. The fuzzer itself needs Clang: see fuzz/run.
find_package(GTest REQUIRED)
add_library(fuzz_targets STATIC targets.cc ../tests/recording/random_recording.cc)
warpline_configure(fuzz_targets)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzz_targets PRIVATE
  WARPLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WARPLINE_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(fuzz_targets PUBLIC
  warpline_advice warpline_attribution warpline_emulate warpline_recording warpline_symbolize
  GTest::gtest)

set(chains ${PROJECT_SOURCE_DIR}/tests/symbolize/kernels/chains.cu)
warpline_test_cubin(small_debug SOURCE ${chains} FLAGS -G FOR fuzz_targets)
warpline_test_cubin(small_bare SOURCE ${chains} FLAGS -O3 FOR fuzz_targets)
foreach(cubin all_90 cub dopt linked_80 linked_90 triton)
  add_dependencies(fuzz_targets ${cubin}_cubin)
endforeach()

warpline_test(fuzz SOURCES replay_test.cc USES fuzz_targets)

add_library(fuzz_entry OBJECT entry.cc)
warpline_configure(fuzz_entry)
target_include_directories(fuzz_entry PRIVATE ${PROJECT_SOURCE_DIR})
if(WARPLINE_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzzer $<TARGET_OBJECTS:fuzz_entry>)
  warpline_configure(fuzzer)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
endif()
