// The little that collection needs to know of a cubin. src/symbolize reads the rest, later.

#ifndef WARPLINE_SAMPLING_CUBIN_IMAGE_H_
#define WARPLINE_SAMPLING_CUBIN_IMAGE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sampling/clock.h"

namespace warpline::sampling {

// The size of the cubin that begins with `bytes`.
std::optional<size_t> CubinSize(std::string_view bytes);

// Whether a function that is no kernel has a section of its own, as under -rdc and -G.
bool HasCalleeSections(std::string_view cubin);

// The functions of a cubin that has a line table; none for one that has not.
std::vector<std::string_view> FunctionsWithLines(std::string_view cubin);

// Reads this process's memory, without faulting where nothing is mapped any more.
class OwnMemory {
 public:
  OwnMemory();
  ~OwnMemory();
  OwnMemory(const OwnMemory&) = delete;
  OwnMemory& operator=(const OwnMemory&) = delete;

  using Found = std::function<bool(uintptr_t address, std::string cubin)>;

  std::optional<std::string> Read(uintptr_t address, size_t size) const;

  // Calls `found` with each cubin in memory, until it returns false or the deadline passes.
  void FindCubins(const Found& found, Deadline deadline) const;

 private:
  // False if the search is to end.
  bool FindCubinsIn(uintptr_t begin, size_t size, const Found& found) const;

  int file_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CUBIN_IMAGE_H_
