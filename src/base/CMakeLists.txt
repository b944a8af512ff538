warpline_part(base
  SOURCES early_load.cc gate.cc log.cc own_memory.cc workers.cc
  USES absl::cleanup absl::core_headers absl::strings Threads::Threads ${CMAKE_DL_LIBS})
