#ifndef WARPLINE_BASE_OWN_MEMORY_H_
#define WARPLINE_BASE_OWN_MEMORY_H_

#include <cstdint>
#include <optional>
#include <string>

namespace warpline {

// Reads this process's memory at addresses that may no longer be mapped, without faulting.
class OwnMemory {
 public:
  OwnMemory();
  ~OwnMemory();
  OwnMemory(const OwnMemory&) = delete;
  OwnMemory& operator=(const OwnMemory&) = delete;

  // Returns nothing unless all of the bytes can be read.
  std::optional<std::string> Read(uintptr_t address, size_t size) const;

 private:
  int file_;
};

}  // namespace warpline

#endif  // WARPLINE_BASE_OWN_MEMORY_H_
