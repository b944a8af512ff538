add_executable(warpline_cli
  command.cc
  completion_command.cc
  dispatch.cc
  main.cc
  output.cc
)
warpline_configure(warpline_cli)
set_target_properties(warpline_cli PROPERTIES OUTPUT_NAME warpline)
target_link_libraries(warpline_cli PRIVATE
  warpline_report
  CLI11::CLI11
  absl::status
  absl::strings
)
