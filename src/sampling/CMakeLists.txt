warpline_part(sampling
  SOURCES attach.cc call_handler.cc calls.cc code_image.cc collector.cc contexts.cc counting.cc
    counting_guard.cc cubin_image.cc cubin_store.cc cuda_api.cc device.cc diagnosis.cc early_load.cc
    errors.cc facts.cc gate.cc gpu_claim.cc graph_table.cc idle_probe.cc kernel_table.cc
    launch_timer.cc launcher_protocol.cc own_calls.cc pc_sampler.cc sass_counter.cc selector.cc
    session.cc subscription.cc tracer.cc
    overlap.cc
  USES warpline_recording warpline_cuda_headers absl::cleanup absl::cord absl::flat_hash_map
    absl::flat_hash_set absl::node_hash_map absl::statusor absl::strings PkgConfig::re2
    Threads::Threads ${CMAKE_DL_LIBS})
