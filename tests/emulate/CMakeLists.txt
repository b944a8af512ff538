warpline_test(emulate
  SOURCES access_cost_test.cc control_test.cc counting_test.cc data_test.cc decode_test.cc disassembly.cc
    hardware_test.cc harness.cc operations_test.cc study_test.cc ../symbolize/cubins.cc
    ../symbolize/every_opcode.cc
  USES warpline_emulate warpline_recording warpline_symbolize absl::str_format)
target_compile_definitions(emulate_test PRIVATE WARPLINE_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
# The host must round each operation as the expressions say, and let integers wrap as the GPU does.
target_compile_options(emulate_test PRIVATE -ffp-contract=off -fwrapv)

foreach(sm 75 80 90 100 120)
  warpline_test_cubin(counting_${sm} SOURCE kernels/counting.cu ARCH ${sm} FOR emulate_test)
  warpline_test_cubin(operations_${sm} SOURCE kernels/operations.cu ARCH ${sm} FOR emulate_test)
  add_dependencies(emulate_test all_${sm}_cubin)
endforeach()
add_dependencies(emulate_test recent_90a_cubin recent_100a_cubin recent_120a_cubin)
foreach(sm 75 80 90 120)
  warpline_test_cubin(control_${sm} SOURCE kernels/control.cu ARCH ${sm} FOR emulate_test)
endforeach()
warpline_test_cubin(control_rdc SOURCE kernels/control.cu ARCH 80 FLAGS -lineinfo -rdc=true
  FOR emulate_test)
