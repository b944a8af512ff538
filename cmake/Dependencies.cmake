# Everything comes from the system: the build downloads nothing.
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core libevent_extra)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
find_library(WARPLINE_LIBIBERTY iberty REQUIRED)

# Only the toolkit's headers are needed to build: CUPTI and the driver are loaded at run time.
find_package(CUDAToolkit 12.8 REQUIRED)
find_path(WARPLINE_CUPTI_INCLUDE_DIR cupti_pcsampling.h REQUIRED
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
add_library(warpline_cuda_headers INTERFACE)
target_include_directories(warpline_cuda_headers SYSTEM INTERFACE
  ${CUDAToolkit_INCLUDE_DIRS} ${WARPLINE_CUPTI_INCLUDE_DIR})
