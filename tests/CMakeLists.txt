find_package(GTest REQUIRED)
include(GoogleTest)
find_program(WARPLINE_PYTEST NAMES pytest pytest-3 REQUIRED)

# warpline_test(NAME SOURCES ... USES ...): the test program NAME_test. Its cases carry the label NAME.
function(warpline_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  warpline_configure(${name}_test)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name}_test PRIVATE
    WARPLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WARPLINE_BINARY_DIR="${PROJECT_BINARY_DIR}")
  # Tests take longer to optimise than to run.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${name} TIMEOUT 300)
endfunction()

# warpline_test_cubin(NAME SOURCE file.cu [ARCH 90] [FLAGS ...] [FOR TARGET...] [FATBIN]): builds
# tests/cubins/NAME.cubin in the build folder, as the target NAME_cubin, before the targets of FOR.
# FLAGS is -lineinfo unless given. With FATBIN, it is NAME.fatbin.
function(warpline_test_cubin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg FATBIN "SOURCE;ARCH" "FLAGS;FOR")
  if(NOT arg_ARCH)
    set(arg_ARCH 90)
  endif()
  if(NOT arg_FLAGS)
    set(arg_FLAGS -lineinfo)
  endif()
  cmake_path(ABSOLUTE_PATH arg_SOURCE NORMALIZE)
  set(kind cubin)
  if(arg_FATBIN)
    set(kind fatbin)
  endif()
  set(cubin ${PROJECT_BINARY_DIR}/tests/cubins/${name}.${kind})
  add_custom_command(OUTPUT ${cubin}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -${kind} -arch=sm_${arg_ARCH} ${arg_FLAGS}
      -MD -MF ${cubin}.d ${arg_SOURCE} -o ${cubin}
    DEPENDS ${arg_SOURCE} DEPFILE ${cubin}.d COMMENT "Building ${name}.${kind}" VERBATIM)
  add_custom_target(${name}_cubin DEPENDS ${cubin})
  foreach(user ${arg_FOR})
    add_dependencies(${user} ${name}_cubin)
  endforeach()
endfunction()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/cubins)

foreach(part recording symbolize emulate sampling attribution advice report api inject attach cli callers bench docs gpu)
  add_subdirectory(${part})
endforeach()
if(WARPLINE_INSTALL)
  add_subdirectory(install)
  add_subdirectory(python)
endif()
