include("${CMAKE_CURRENT_LIST_DIR}/warpline-targets.cmake")
