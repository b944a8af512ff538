# Builds for glibc 2.28 with the compiler and libraries that scripts/wheel installs from conda-forge.
# The environment variable WARPLINE_WHEEL_TOOLS names their folder.
set(tools "$ENV{WARPLINE_WHEEL_TOOLS}")
set(CMAKE_CXX_COMPILER "${tools}/bin/${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu-g++")
list(PREPEND CMAKE_PREFIX_PATH "${tools}")

# conda-forge lacks the headers of protozero and libiberty, so the system's are searched last.
set(CMAKE_CXX_FLAGS_INIT "-idirafter /usr/include -include \"${CMAKE_CURRENT_LIST_DIR}/gettid.h\"")
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT "-pthread -ldl -lrt")

# The C++ runtime of such a system is too old for C++20, so each binary has its own.
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libstdc++ -Wl,-z,defs")
endforeach()
