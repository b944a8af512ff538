# The programs that overhead.py runs. The target overhead builds them.
list(APPEND CMAKE_BUILD_RPATH /usr/local/cuda/lib64)  # As in tests/gpu/programs.

set(support ${PROJECT_SOURCE_DIR}/tests/gpu/programs)
warpline_cuda_program(overhead_workloads SOURCES workloads.cu many_kernels.cu ${support}/support.cu
  FLAGS -I${support})

find_library(WARPLINE_CUPTI_LIBRARY cupti REQUIRED
  HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/lib64)
add_library(overhead_floor MODULE floor.cc)
warpline_configure(overhead_floor)
set_target_properties(overhead_floor PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(overhead_floor PRIVATE warpline_cuda_headers ${WARPLINE_CUPTI_LIBRARY})

add_custom_target(overhead)
add_dependencies(overhead overhead_workloads overhead_floor)
if(WARPLINE_BUILD_EXAMPLES)
  add_dependencies(overhead transpose bank_conflicts divergence solver)
endif()
