add_subdirectory(fake)

warpline_test(sampling
  SOURCES allocations.cc callees_test.cc collector_test.cc failures_test.cc fixture.cc
    permission_test.cc phase_test.cc routine_test.cc selector_test.cc
    ../base/early_load_test.cc ../base/gate_test.cc ../cuda/code_image_test.cc
    registry/contexts_test.cc registry/graph_test.cc
    sources/callers_test.cc
    sources/device_data_test.cc sources/emulated_counts_test.cc sources/hardware_counts_test.cc
    sources/host_delay_test.cc sources/launch_sample_test.cc sources/launch_timer_test.cc
    sources/overlap_test.cc sources/performance_counters_test.cc sources/sample_join_test.cc
    sources/tracer_test.cc
  USES warpline_sampling fake_app fake_nvml)
# The sanitizers' dlopen ignores the program's run path, so NVML must be loaded beforehand.
target_link_options(sampling_test PRIVATE LINKER:--no-as-needed)
add_dependencies(sampling_test fake_nvperf)
target_link_options(sampling_test PRIVATE LINKER:--export-dynamic-symbol=OnFakeNvperfLoading)
target_compile_definitions(sampling_test PRIVATE WARPLINE_FAKE_NVPERF="$<TARGET_FILE:fake_nvperf>")

set(image SOURCE fake/kernels.cu FOR sampling_test)
warpline_test_cubin(image_plain ${image} FATBIN FLAGS -O3)
warpline_test_cubin(image_lines ${image} FATBIN)
warpline_test_cubin(image_debug ${image} FATBIN FLAGS -G)
warpline_test_cubin(image_cloned ${image} FLAGS -lineinfo -DWITH_CALLEE)
warpline_test_cubin(image_rdc_plain ${image} FLAGS -rdc=true -DWITH_CALLEE)
