warpline_test(attribution
  SOURCES
    scene.cc
    warnings_test.cc
    breakdown/async_waits_test.cc
    breakdown/blame_test.cc
    breakdown/breakdown_test.cc
    breakdown/emulated_counts_test.cc
    breakdown/patterns_test.cc
    breakdown/sample_check_test.cc
    callers/share_time_test.cc
    gather/dependent_grids_test.cc
    gather/kernel_time_test.cc
    gather/short_kernels_test.cc
    gather/sample_weights_test.cc
    gather/unnamed_callees_test.cc
    gather/why_missing_test.cc
    model/apportion_test.cc
    model/cost_test.cc
    model/tables_test.cc
    projection/figures_test.cc
    projection/project_test.cc
    source/source_files_test.cc
    source/user_code_test.cc
    timeline/gaps_test.cc
    timeline/order_test.cc
    ../recording/random_recording.cc
  USES warpline_attribution warpline_emulate)
warpline_test_cubin(callers_lines SOURCE kernels/callers.cu FOR attribution_test)
warpline_test_cubin(callers_debug SOURCE kernels/callers.cu FLAGS -G FOR attribution_test)
warpline_test_cubin(callers_bare SOURCE kernels/callers.cu FLAGS -O3 FOR attribution_test)
warpline_test_cubin(callers_dependent SOURCE kernels/dependent.cu FLAGS -lineinfo -rdc=true
  FOR attribution_test)
warpline_test_cubin(callers_hopper SOURCE kernels/asynchronous.cu ARCH 90a FOR attribution_test)
warpline_test_cubin(callers_blackwell SOURCE kernels/asynchronous.cu ARCH 100a FOR attribution_test)
