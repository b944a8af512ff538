warpline_part(base
  SOURCES channel.cc early_load.cc file_draft.cc gate.cc log.cc own_memory.cc workers.cc
  USES absl::cleanup absl::core_headers absl::status absl::statusor absl::strings
       Threads::Threads ${CMAKE_DL_LIBS})
