find_path(WARPLINE_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

# Each script comes after those whose constants it needs as it loads.
set(page_scripts dom.js format.js route.js data.js highlight.js metrics.js table.js overview.js
  source.js panel.js kernel.js flame.js search.js timeline.js changes.js main.js)
set(page_styles base.css views.css)
set(page_template ${CMAKE_CURRENT_BINARY_DIR}/page_template.cc)
set(page_sources embed.cmake page.html ${page_scripts} ${page_styles})
list(TRANSFORM page_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
add_custom_command(OUTPUT ${page_template}
  COMMAND ${CMAKE_COMMAND} "-DSCRIPTS=${page_scripts}" "-DSTYLES=${page_styles}"
    -DOUTPUT=${page_template} -P embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/page
  DEPENDS ${page_sources} COMMENT "Joining the HTML report's sources" VERBATIM)
set_source_files_properties(${page_template} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

warpline_part(report
  SOURCES
    call_tree.cc
    count_table.cc
    csv.cc
    diff_json.cc
    diff_text.cc
    emulated.cc
    fields.cc
    figures.cc
    folded.cc
    hotspots.cc
    html.cc
    json.cc
    json_writer.cc
    line_labels.cc
    listing.cc
    numbers.cc
    page_comparison.cc
    page_profile.cc
    page_timeline.cc
    phrases.cc
    pprof.cc
    sources.cc
    stalls.cc
    text.cc
    text_view.cc
    timeline_json.cc
    timeline_perfetto.cc
    timeline_text.cc
    ${page_template}
  USES absl::strings absl::str_format nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_include_directories(warpline_report SYSTEM PRIVATE ${WARPLINE_PROTOZERO_INCLUDE_DIR})
