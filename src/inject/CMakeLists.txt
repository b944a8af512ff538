add_library(warpline_inject MODULE attachment.cc dormant.cc entry_points.cc exit_guard.cc injected.cc)
warpline_configure(warpline_inject)
target_link_libraries(warpline_inject PRIVATE warpline_recording warpline_sampling)
# CUPTI and the handlers for exit keep pointers into the library, so it is never unloaded.
target_link_options(warpline_inject PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
