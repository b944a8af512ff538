#ifndef WARPLINE_SAMPLING_SOURCES_CALLERS_LOADED_OBJECTS_H_
#define WARPLINE_SAMPLING_SOURCES_CALLERS_LOADED_OBJECTS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace warpline::sampling {

// The program, or a library that it has loaded.
struct LoadedObject {
  bool Contains(uintptr_t address) const { return address >= begin && address < end; }

  std::string path;      // Absolute.
  std::string build_id;  // In hexadecimal. Empty if it has none.
  uintptr_t bias = 0;    // What the loader added to the addresses in the file.
  uintptr_t begin = 0;
  uintptr_t end = 0;
};

// The objects that contain any of `addresses`. Unlike dladdr, this does not wait for a library that
// another thread is initialising, which may itself be waiting for CUDA.
std::vector<LoadedObject> ObjectsAt(std::span<const uintptr_t> addresses);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_CALLERS_LOADED_OBJECTS_H_
