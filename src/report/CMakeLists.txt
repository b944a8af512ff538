warpline_part(report
  SOURCES
    numbers.cc
    text.cc
  USES absl::strings absl::str_format)
