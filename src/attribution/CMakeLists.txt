warpline_part(attribution
  SOURCES user_code.cc
  USES PkgConfig::re2)
