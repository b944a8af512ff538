add_executable(warpline_cli
  command.cc
  completion_command.cc
  dispatch.cc
  formats.cc
  main.cc
  mistyped.cc
  output.cc
  progress.cc
  attach/attach_command.cc
  attach/dormant_environment.cc
  attach/env_command.cc
  attach/job.cc
  attach/record_job.cc
  cubins/cubin_file.cc
  cubins/emulate_command.cc
  cubins/kernel_arguments.cc
  cubins/symbolize_command.cc
  doctor/doctor_command.cc
  doctor/doctor_lines.cc
  process/child.cc
  process/injection_library.cc
  process/process_tree.cc
  recordings/annotate_command.cc
  recordings/diff_command.cc
  recordings/disassemble.cc
  recordings/merge_command.cc
  recordings/profile_flags.cc
  recordings/report_command.cc
  recordings/timeline_command.cc
  run/collect_flags.cc
  run/outcome.cc
  run/run.cc
  run/run_again.cc
  run/run_command.cc
  run/run_files.cc
  run/run_pattern.cc
  serve/http_server.cc
  serve/scrape.cc
  serve/serve_command.cc
  serve/token.cc
)
warpline_configure(warpline_cli)
set_target_properties(warpline_cli PROPERTIES OUTPUT_NAME warpline)
target_link_libraries(warpline_cli PRIVATE
  warpline_api
  warpline_emulate
  warpline_report
  warpline_sampling
  PkgConfig::libevent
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
