# How warpline's own targets are built. Nothing here reaches a project that includes warpline.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Gives TARGET the project's language level, warnings and sanitizers.
function(warpline_configure target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${target} PRIVATE WARPLINE_VERSION="${PROJECT_VERSION}")
  # GCC 12 reports overlaps inside std::string that are not there, hence no -Wrestrict.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<BOOL:${WARPLINE_WERROR}>:-Werror>)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
  if(WARPLINE_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${WARPLINE_SANITIZE}
      -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${WARPLINE_SANITIZE})
  endif()
endfunction()

# warpline_part(NAME SOURCES ... USES ...): the static library warpline_NAME, for one folder of src/.
function(warpline_part name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(warpline_${name} STATIC ${arg_SOURCES})
  warpline_configure(warpline_${name})
  target_link_libraries(warpline_${name} PUBLIC ${arg_USES})
endfunction()

set(WARPLINE_CUDA_ARCHITECTURE "" CACHE STRING
  "The SM version that examples, benchmarks and GPU tests are built for, such as 90")
if(WARPLINE_CUDA_ARCHITECTURE)
  set(WARPLINE_NVCC_ARCH -arch=sm_${WARPLINE_CUDA_ARCHITECTURE})
else()
  # Without a GPU, nvcc warns and takes its default.
  set(WARPLINE_NVCC_ARCH -arch=native)
endif()

# warpline_cuda_program(NAME SOURCES ... [API] [FLAGS ...] [LIBRARIES ...]): bin/NAME, built by nvcc
# with line tables. API links libwarpline. Paths in the line tables are as CMake sees them.
function(warpline_cuda_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "API" "" "SOURCES;FLAGS;LIBRARIES")
  set(objects)
  foreach(source ${arg_SOURCES})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.${stem}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O2 -lineinfo ${WARPLINE_NVCC_ARCH}
        ${arg_FLAGS} -I${PROJECT_SOURCE_DIR}/include -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source} DEPFILE ${object}.d COMMENT "Building CUDA object ${name}.${stem}.o" VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  add_executable(${name} ${objects})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PRIVATE CUDA::cudart_static Threads::Threads ${arg_LIBRARIES}
    $<$<BOOL:${arg_API}>:warpline>)
endfunction()
