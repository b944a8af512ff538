find_path(WARPLINE_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

warpline_part(report
  SOURCES
    call_tree.cc
    csv.cc
    diff_json.cc
    diff_text.cc
    fields.cc
    figures.cc
    folded.cc
    hotspots.cc
    json.cc
    json_writer.cc
    listing.cc
    numbers.cc
    phrases.cc
    pprof.cc
    sources.cc
    stalls.cc
    text.cc
    text_view.cc
    timeline_json.cc
    timeline_perfetto.cc
    timeline_text.cc
  USES absl::strings absl::str_format nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_include_directories(warpline_report SYSTEM PRIVATE ${WARPLINE_PROTOZERO_INCLUDE_DIR})
