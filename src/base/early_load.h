// Loads a shared library on a thread of our own, while the program's thread is busy with something
// else. The library stays for good. Whoever needs it loads it as usual, so nothing here can fail.

#ifndef WARPLINE_BASE_EARLY_LOAD_H_
#define WARPLINE_BASE_EARLY_LOAD_H_

#include <filesystem>
#include <memory>

#include "base/clock.h"
#include "base/gate.h"

namespace warpline {

class EarlyLoad {
 public:
  // Leaves `path` alone if a library of its file name is loaded already.
  void Begin(const std::filesystem::path& path) noexcept;

  // Waits for a load that is under way, since the program must not exit amid the library's
  // constructors. One that has found the loader busy all along is called off: this thread may be
  // inside a dlopen itself. The deadline should be near, since a third thread can still take the
  // loader first, and wait for this one.
  void End(Deadline deadline);

 private:
  std::shared_ptr<TimedMutex> loading_;  // End takes it for good.
};

}  // namespace warpline

#endif  // WARPLINE_BASE_EARLY_LOAD_H_
