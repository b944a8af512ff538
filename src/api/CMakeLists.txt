warpline_part(api
  SOURCES
    callers/finish_callers.cc
    callers/inductor.cc
    callers/text_files.cc
    compare.cc
    embed_sources.cc
    finish.cc
    joined_run.cc
    profile.cc
    profiler.cc
    range.cc
    source_root.cc
  USES warpline_advice warpline_attribution warpline_recording warpline_report warpline_sampling
    warpline_symbolize)

# The library that programs link. It takes the part's objects, since nothing else would pull them
# out of their archive.
add_library(warpline SHARED $<TARGET_OBJECTS:warpline_api>)
add_library(warpline::warpline ALIAS warpline)
warpline_configure(warpline)
set_target_properties(warpline PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(warpline INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(warpline INTERFACE cxx_std_17)
target_link_libraries(warpline PRIVATE warpline_api)
target_link_options(warpline PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# CUPTI and the handlers for exit keep pointers into the library, so dlclose must leave it loaded.
target_link_options(warpline PRIVATE LINKER:-z,nodelete)

# The library that the Python package loads.
add_library(warpline_python MODULE python/c_interface.cc python/keywords.cc)
warpline_configure(warpline_python)
set_target_properties(warpline_python PROPERTIES
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/python/exports.map)
target_link_libraries(warpline_python PRIVATE warpline_api)
target_link_options(warpline_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/python/exports.map LINKER:-z,nodelete)
