warpline_part(symbolize
  SOURCES cubin.cc debug_info.cc decode.cc elf_file.cc flow_graph.cc functions.cc kernel_image.cc
    line_table.cc
    names.cc nv_info.cc opcodes.cc trim.cc unit_strings.cc
  USES absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::statusor absl::strings
    PkgConfig::libdw PkgConfig::re2 ${WARPLINE_LIBIBERTY})
