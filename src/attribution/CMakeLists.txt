warpline_part(attribution
  SOURCES apportion.cc attribute.cc blame.cc breakdown.cc call_graph.cc call_tree.cc callees.cc
    cost.cc counted_launch.cc dependence.cc kernel_facts.cc kernel_time.cc patterns.cc
    sample_check.cc sample_weights.cc source_files.cc symbols.cc unnamed_callees.cc
    user_code.cc warnings.cc timeline/analyze.cc timeline/gaps.cc timeline/host_threads.cc
    timeline/order.cc timeline/trace.cc
  USES warpline_recording warpline_symbolize absl::flat_hash_map absl::int128 absl::statusor
    absl::str_format absl::strings PkgConfig::re2)
