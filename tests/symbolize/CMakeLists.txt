find_library(WARPLINE_LIBDWARF dwarf REQUIRED)
find_path(WARPLINE_LIBDWARF_INCLUDE_DIR libdwarf.h PATH_SUFFIXES libdwarf REQUIRED)
add_executable(libdwarf_rows libdwarf_rows.cc)
warpline_configure(libdwarf_rows)
set_target_properties(libdwarf_rows PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_include_directories(libdwarf_rows SYSTEM PRIVATE ${WARPLINE_LIBDWARF_INCLUDE_DIR})
target_link_libraries(libdwarf_rows PRIVATE ${WARPLINE_LIBDWARF})

warpline_test(symbolize
  SOURCES cubins.cc cupti_oracle_test.cc damaged_test.cc decode_test.cc every_opcode.cc
    functions_test.cc libdwarf_oracle_test.cc lines_test.cc modifiers_test.cc names_test.cc
    nvdisasm_oracle_test.cc opcodes_test.cc source_fit_test.cc trim_test.cc
    triton_inlining_test.cc unit_strings_test.cc
  USES warpline_symbolize warpline_cuda_headers CUDA::cupti CUDA::nvrtc)
add_dependencies(symbolize_test libdwarf_rows)
target_compile_definitions(symbolize_test PRIVATE WARPLINE_CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR})

foreach(sm 75 80 90 100 120)
  warpline_test_cubin(all_${sm} SOURCE kernels/all.cu ARCH ${sm} FOR symbolize_test)
endforeach()
foreach(sm 90a 100a 120a)
  warpline_test_cubin(recent_${sm} SOURCE kernels/recent.cu ARCH ${sm} FOR symbolize_test)
endforeach()
foreach(sm 75 90)
  warpline_test_cubin(debug_${sm} SOURCE kernels/all.cu ARCH ${sm} FLAGS -G FOR symbolize_test)
endforeach()
warpline_test_cubin(dopt SOURCE kernels/chains.cu FLAGS -G -dopt on FOR symbolize_test)
warpline_test_cubin(no_lines SOURCE kernels/all.cu FLAGS -O3 FOR symbolize_test)
warpline_test_cubin(cub SOURCE kernels/cub.cu FOR symbolize_test)
warpline_test_cubin(triton SOURCE kernels/triton.ptx FOR symbolize_test)
warpline_test_cubin(triton_inlined SOURCE kernels/triton_inlined.ptx FOR symbolize_test)

# Separate compilation: two objects, joined by the device linker.
set(cubins ${PROJECT_BINARY_DIR}/tests/cubins)
function(linked_cubin name sm flag)
  set(linked ${cubins}/linked_${name}.cubin)
  set(objects ${cubins}/calls_object_${name}.cubin ${cubins}/chains_object_${name}.cubin)
  add_custom_command(OUTPUT ${linked}
    COMMAND ${CUDAToolkit_BIN_DIR}/nvlink -arch=sm_${sm} ${objects} -o ${linked}
    DEPENDS ${objects} COMMENT "Linking linked_${name}.cubin" VERBATIM)
  add_custom_target(linked_${name}_cubin DEPENDS ${linked})
  add_dependencies(symbolize_test linked_${name}_cubin)
  foreach(source calls chains)
    warpline_test_cubin(${source}_object_${name} SOURCE kernels/${source}.cu ARCH ${sm}
      FLAGS ${flag} -rdc=true FOR linked_${name}_cubin)
  endforeach()
endfunction()
linked_cubin(80 80 -lineinfo)
linked_cubin(90 90 -lineinfo)
linked_cubin(debug 90 -G)
warpline_test_cubin(sizes_90a SOURCE kernels/sizes.cu ARCH 90a FOR symbolize_test)
