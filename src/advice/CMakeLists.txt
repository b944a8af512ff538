warpline_part(advice
  SOURCES advise.cc occupancy.cc
  USES absl::strings absl::str_format)
