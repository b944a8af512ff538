add_executable(warpline_cli
  annotate_command.cc
  child.cc
  command.cc
  completion_command.cc
  cubin_file.cc
  diff_command.cc
  disassemble.cc
  dispatch.cc
  doctor_command.cc
  doctor_lines.cc
  emulate_command.cc
  injection_library.cc
  kernel_arguments.cc
  main.cc
  merge_command.cc
  output.cc
  profile_flags.cc
  progress.cc
  report_command.cc
  run.cc
  run_again.cc
  run_command.cc
  run_files.cc
  run_pattern.cc
  symbolize_command.cc
  timeline_command.cc
)
warpline_configure(warpline_cli)
set_target_properties(warpline_cli PROPERTIES OUTPUT_NAME warpline)
target_link_libraries(warpline_cli PRIVATE
  warpline_api
  warpline_emulate
  warpline_report
  warpline_sampling
  PkgConfig::re2
  CLI11::CLI11
  absl::cleanup
  absl::status
  absl::str_format
  absl::strings
)

# `run` finds the injection library from the command's own path, so an installation can be moved.
include(GNUInstallDirs)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(warpline_cli PRIVATE WARPLINE_INSTALLED_LIB_FROM_BIN="${lib_from_bin}")
