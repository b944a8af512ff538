add_subdirectory(fake)

warpline_test(sampling
  SOURCES allocations.cc collector_test.cc counting_test.cc failures_test.cc fixture.cc
    gate_test.cc graph_test.cc selector_test.cc tracer_test.cc
  USES warpline_sampling fake_app fake_nvml)
# The sanitizers' dlopen ignores the program's run path, so NVML must be loaded beforehand.
target_link_options(sampling_test PRIVATE LINKER:--no-as-needed)
