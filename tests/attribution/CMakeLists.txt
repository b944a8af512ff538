warpline_test(attribution
  SOURCES apportion_test.cc blame_test.cc breakdown_test.cc emulated_counts_test.cc
    kernel_time_test.cc patterns_test.cc sample_check_test.cc sample_weights_test.cc scene.cc
    source_files_test.cc unnamed_callees_test.cc user_code_test.cc warnings_test.cc
    timeline/gaps_test.cc timeline/order_test.cc ../recording/random_recording.cc
  USES warpline_attribution)
warpline_test_cubin(callers_lines SOURCE kernels/callers.cu FOR attribution_test)
warpline_test_cubin(callers_debug SOURCE kernels/callers.cu FLAGS -G FOR attribution_test)
warpline_test_cubin(callers_bare SOURCE kernels/callers.cu FLAGS -O3 FOR attribution_test)
