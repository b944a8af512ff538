# A project that uses warpline: installed, or fetched if WARPLINE_GIT_URL is set.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
enable_testing()

if(WARPLINE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(warpline GIT_REPOSITORY ${WARPLINE_GIT_URL} GIT_TAG ${WARPLINE_GIT_TAG})
  FetchContent_MakeAvailable(warpline)
else()
  find_package(warpline 0.1 REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE warpline::warpline)
