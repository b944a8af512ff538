add_executable(warpline_cli
  annotate_command.cc
  command.cc
  completion_command.cc
  diff_command.cc
  disassemble.cc
  dispatch.cc
  main.cc
  output.cc
  profile_flags.cc
  report_command.cc
  symbolize_command.cc
  timeline_command.cc
)
warpline_configure(warpline_cli)
set_target_properties(warpline_cli PROPERTIES OUTPUT_NAME warpline)
target_link_libraries(warpline_cli PRIVATE
  warpline_api
  warpline_report
  PkgConfig::re2
  CLI11::CLI11
  absl::status
  absl::strings
)
