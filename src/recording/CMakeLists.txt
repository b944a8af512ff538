warpline_part(recording
  SOURCES database.cc fork_guard.cc host_stacks.cc load.cc merge.cc open.cc read_tables.cc schema.cc
          write_tables.cc writer.cc
  USES warpline_base absl::cleanup absl::flat_hash_map absl::function_ref absl::status
       absl::statusor absl::strings SQLite::SQLite3 Threads::Threads ZLIB::ZLIB)
