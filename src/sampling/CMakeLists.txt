warpline_part(sampling
  SOURCES attach.cc call_handler.cc calls.cc code_image.cc collector.cc contexts.cc
    counting_guard.cc cubin_image.cc cubin_store.cc cuda_api.cc device.cc diagnosis.cc early_load.cc
    errors.cc facts.cc gate.cc gpu_claim.cc graph_table.cc idle_probe.cc kernel_table.cc
    launch_timer.cc launcher_protocol.cc overlap.cc own_calls.cc pc_sampler.cc permission.cc
    sass_counter.cc selector.cc session.cc subscription.cc tracer.cc
    sources/allocations.cc sources/arguments.cc sources/device_memory.cc sources/device_reader.cc
    sources/emulated_counts.cc sources/emulator.cc sources/hardware_counts.cc
    sources/input_buffers.cc sources/input_copy.cc sources/kernel_codes.cc sources/launch_sample.cc
    sources/pinned_buffer.cc sources/shape_times.cc sources/workers.cc
  USES warpline_emulate warpline_kernel_image warpline_recording warpline_cuda_headers absl::cleanup
    absl::cord absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::statusor
    absl::strings PkgConfig::re2 Threads::Threads ${CMAKE_DL_LIBS})
