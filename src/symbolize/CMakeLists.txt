# What is read inside the profiled program, which must not be made to load libdw.
warpline_part(kernel_image
  SOURCES cubin_outline.cc demangle.cc elf_file.cc functions.cc kernel_image.cc line_program.cc
    nv_info.cc source_fit.cc source_outline.cc triton_inlining.cc
  USES absl::flat_hash_map absl::statusor absl::strings PkgConfig::re2 ${WARPLINE_LIBIBERTY})

warpline_part(symbolize
  SOURCES cubin.cc debug_info.cc decode.cc flow_graph.cc functor.cc line_table.cc modifiers.cc
    host_symbols.cc names.cc opcodes.cc ptx_chains.cc trim.cc unit_strings.cc
  USES warpline_kernel_image absl::cleanup absl::flat_hash_set absl::inlined_vector
    PkgConfig::libdw)
