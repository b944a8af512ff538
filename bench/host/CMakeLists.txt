# One program of Google Benchmark cases for the parts that run on the host. It needs no GPU.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
if(NOT sources)
  return()
endif()

find_package(benchmark REQUIRED)
add_executable(host_benchmarks ${sources})
warpline_configure(host_benchmarks)
target_include_directories(host_benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(host_benchmarks PRIVATE
  WARPLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WARPLINE_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(host_benchmarks PRIVATE benchmark::benchmark_main)
foreach(part recording symbolize sampling attribution advice report)
  target_link_libraries(host_benchmarks PRIVATE $<TARGET_NAME_IF_EXISTS:warpline_${part}>)
endforeach()
