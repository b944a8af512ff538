# The fakes bear the names of NVIDIA's libraries, so they stay out of lib/.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_cuda)

# The ids and names of the calls that CUPTI knows, from its own headers.
foreach(api driver runtime)
  file(STRINGS ${WARPLINE_CUPTI_INCLUDE_DIR}/cupti_${api}_cbid.h calls REGEX "_TRACE_CBID_(cu|__cu)")
  list(TRANSFORM calls REPLACE "^.*_TRACE_CBID_([A-Za-z0-9_]+) *= *([0-9]+).*$" "{\\2, \"\\1\"},")
  list(JOIN calls "\n" calls)
  file(CONFIGURE OUTPUT ${api}_calls.inc CONTENT "${calls}\n")
endforeach()

# The driver's functions that the fake defines, for dispatch.h.
file(GLOB driver_sources CONFIGURE_DEPENDS driver_*.cc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${driver_sources})
set(functions "")
foreach(source ${driver_sources})
  file(STRINGS ${source} definitions REGEX "^CUresult cu[A-Z]")
  string(REGEX MATCHALL "CUresult cu[A-Za-z0-9_]+" names "${definitions}")
  list(TRANSFORM names REPLACE "CUresult (.*)" "FAKE_DRIVER_FUNCTION(\\1)")
  list(APPEND functions ${names})
endforeach()
list(JOIN functions "\n" functions)
file(CONFIGURE OUTPUT driver_functions.inc CONTENT "${functions}\n")

add_library(fake_cuda SHARED dispatch.cc call.cc cupti_activity.cc cupti_callbacks.cc cupti_counting.cc
  cupti_pm_sampling.cc cupti_sampling.cc driver_contexts.cc driver_graphs.cc driver_launches.cc
  driver_memory.cc driver_modules.cc driver_streams.cc queue.cc world.cc)
add_library(fake_nvml SHARED nvml.cc)
add_library(fake_nvperf SHARED nvperf.cc)
add_library(fake_app STATIC app.cc)
add_executable(fake_cuda_program program.cc)
foreach(target fake_cuda fake_nvml fake_nvperf fake_app fake_cuda_program)
  warpline_configure(${target})
endforeach()

set_target_properties(fake_cuda fake_nvml PROPERTIES CXX_VISIBILITY_PRESET default SOVERSION 1)
# Its files share the same large headers.
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml)
set_target_properties(fake_nvperf PROPERTIES OUTPUT_NAME nvperf_host)
target_include_directories(fake_cuda PUBLIC ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fake_cuda PUBLIC warpline_cuda_headers
  PRIVATE absl::function_ref Threads::Threads ${CMAKE_DL_LIBS})

target_compile_definitions(fake_app PRIVATE WARPLINE_CUBINS="${PROJECT_BINARY_DIR}/tests/cubins")
target_link_libraries(fake_app PUBLIC fake_cuda)
warpline_test_cubin(fake_lines SOURCE kernels.cu FOR fake_app)
warpline_test_cubin(fake_no_lines SOURCE kernels.cu FLAGS -O3 FOR fake_app)
warpline_test_cubin(fake_callees SOURCE kernels.cu FLAGS -G -DWITH_CALLEE FOR fake_app)

set_target_properties(fake_cuda_program PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(fake_cuda_program PRIVATE fake_app Threads::Threads)
target_link_options(fake_cuda_program PRIVATE LINKER:--export-dynamic-symbol=OnFakeNvperfLoading)
