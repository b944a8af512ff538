warpline_part(sampling
  SOURCES
    attach_protocol.cc collector.cc launch_ledger.cc launcher_protocol.cc locks.cc modes.cc program_call.cc
    open_ranges.cc recorder.cc selector.cc session.cc shape_times.cc this_process.cc
    calls/call_handler.cc calls/launch_handler.cc
    registry/contexts.cc registry/cubin_search.cc registry/cubin_store.cc registry/graph_table.cc
    registry/kernel_table.cc registry/own_work.cc registry/site_table.cc
    sources/callers/callers.cc sources/callers/loaded_objects.cc sources/callers/native_stacks.cc
    sources/callers/python_exit.cc sources/callers/python_stack.cc
    sources/hardware_counts.cc sources/pc_samples.cc
    sources/counters/gpu_samplers.cc sources/counters/performance_counters.cc
    sources/counters/sample_join.cc sources/counters/waiting_windows.cc
    sources/counters/window_pacer.cc sources/counters/work_history.cc sources/counters/work_trace.cc
    sources/emulation/allocations.cc sources/emulation/arguments.cc
    sources/emulation/device_memory.cc sources/emulation/device_reader.cc
    sources/emulation/emulated_counts.cc sources/emulation/emulator.cc
    sources/emulation/input_buffers.cc sources/emulation/input_copier.cc
    sources/emulation/input_copy.cc sources/emulation/kernel_codes.cc
    sources/emulation/launch_sample.cc sources/emulation/pinned_buffer.cc
    sources/texts/cubin_origin.cc sources/texts/cuda_strings.cc sources/texts/line_cache.cc
    sources/texts/python_heap.cc sources/texts/source_texts.cc sources/texts/triton_cache.cc
    sources/texts/triton_kernel.cc
    sources/times/host_delay.cc sources/times/launch_timer.cc sources/times/launch_times.cc
    sources/times/overlap.cc
    sources/trace/trace.cc sources/trace/trace_notes.cc sources/trace/trace_reader.cc
  USES warpline_base warpline_cuda warpline_emulate warpline_kernel_image warpline_recording
    absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::node_hash_map
    absl::statusor absl::strings PkgConfig::re2)
