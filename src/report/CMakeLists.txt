find_path(WARPLINE_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

# Each script comes after those whose constants it needs as it loads.
set(page_scripts dom.js format.js route.js data.js places.js highlight.js metrics.js table.js
  findings.js callers.js overview.js source.js access.js roofline.js panel.js kernel_panel.js
  line_panel.js kernel.js flame.js search.js lanes.js timeline.js changes.js tabs.js main.js)
set(page_styles base.css views.css)
set(page_template ${CMAKE_CURRENT_BINARY_DIR}/page_template.cc)
set(page_sources embed.cmake page.html ${page_scripts} ${page_styles})
list(TRANSFORM page_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/web/)
add_custom_command(OUTPUT ${page_template}
  COMMAND ${CMAKE_COMMAND} "-DSCRIPTS=${page_scripts}" "-DSTYLES=${page_styles}"
    -DOUTPUT=${page_template} -P embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/page/web
  DEPENDS ${page_sources} COMMENT "Joining the HTML report's sources" VERBATIM)
set_source_files_properties(${page_template} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

warpline_part(report
  SOURCES
    caller_phrases.cc
    diff_phrases.cc
    fields.cc
    finding_titles.cc
    json_writer.cc
    notes.cc
    numbers.cc
    paths.cc
    phrases.cc
    recognize.cc
    resource_phrases.cc
    selection.cc
    sources.cc
    text.cc
    export/csv.cc
    export/diff_json.cc
    export/folded.cc
    export/json.cc
    export/perfetto.cc
    export/pprof.cc
    export/sarif.cc
    export/stacks.cc
    export/timeline_json.cc
    markdown/comparison.cc
    markdown/document.cc
    markdown/parts.cc
    markdown/profile.cc
    markdown/syntax.cc
    page/access_data.cc
    page/caller_data.cc
    page/comparison_data.cc
    page/html.cc
    page/profile_data.cc
    page/timeline_data.cc
    text/callers.cc
    text/count_table.cc
    text/diff_text.cc
    text/emulated.cc
    text/hot_lines.cc
    text/hotspots.cc
    text/kernel_table.cc
    text/line_labels.cc
    text/listing.cc
    text/text_view.cc
    text/timeline_text.cc
    ${page_template}
  USES warpline_attribution absl::strings absl::str_format nlohmann_json::nlohmann_json
    PkgConfig::re2 ZLIB::ZLIB)
target_include_directories(warpline_report SYSTEM PRIVATE ${WARPLINE_PROTOZERO_INCLUDE_DIR})
