# One program of Google Benchmark cases for the parts that run on the host. It needs no GPU.
find_package(benchmark REQUIRED)
add_executable(host_benchmarks attribution_benchmark.cc recording.cc symbolize_benchmark.cc)
warpline_configure(host_benchmarks)
target_include_directories(host_benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(host_benchmarks PRIVATE
  WARPLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WARPLINE_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(host_benchmarks PRIVATE benchmark::benchmark_main warpline_advice
  warpline_attribution warpline_recording warpline_report warpline_symbolize)

# These cases run on the tests' fake driver.
if(WARPLINE_BUILD_TESTS)
  target_sources(host_benchmarks PRIVATE sampling_benchmark.cc)
  target_link_libraries(host_benchmarks PRIVATE fake_app warpline_sampling)
endif()
