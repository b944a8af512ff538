add_subdirectory(fake)

warpline_test(sampling
  SOURCES allocations.cc collector_test.cc counting_test.cc failures_test.cc fixture.cc
    gate_test.cc graph_test.cc selector_test.cc tracer_test.cc
  USES warpline_sampling fake_app)
add_dependencies(sampling_test fake_nvml)
