#include "base/early_load.h"

#include <dlfcn.h>

#include <exception>
#include <mutex>

#include "base/own_thread.h"

namespace warpline {

void EarlyLoad::Begin(const std::filesystem::path& path) noexcept try {
  loading_ = std::make_shared<TimedMutex>();
  StartOwnThread([loading = loading_, path, name = path.filename()] {
    // This also waits until no other thread is loading anything.
    if (void* const loaded = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      dlclose(loaded);
    } else if (const std::unique_lock lock(*loading, Clock::now()); lock) {
      dlopen(path.c_str(), RTLD_LAZY);
    }
  }).detach();
} catch (const std::exception&) {
  // There is no thread to be had.
}

void EarlyLoad::End(Deadline deadline) {
  if (loading_ != nullptr) loading_->try_lock_until(deadline);
}

}  // namespace warpline
