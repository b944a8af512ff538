warpline_part(emulate
  SOURCES emulate.cc
    analyze/assumptions.cc analyze/effects.cc analyze/link.cc analyze/pointers.cc analyze/program.cc
    analyze/slice.cc analyze/structure.cc
    count/access_cost.cc count/result.cc count/tally.cc
    decode/decode.cc decode/decode_control.cc decode/decode_float.cc decode/decode_integer.cc
    decode/decode_memory.cc
    execute/block_memory.cc execute/constants.cc execute/float_format.cc execute/float_ops.cc
    execute/integer_ops.cc execute/lane_ops.cc execute/memory_ops.cc execute/operands.cc
    execute/tensor_map.cc
    run/block_runner.cc run/block_sample.cc run/loop_watch.cc run/plan.cc run/survey.cc run/warp.cc
    run/warp_control.cc
    study/conclusions.cc study/observer.cc study/study.cc
  USES warpline_kernel_image absl::flat_hash_map absl::flat_hash_set absl::inlined_vector
    absl::node_hash_map absl::statusor absl::strings)
