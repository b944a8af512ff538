#ifndef WARPLINE_BASE_OWN_THREAD_H_
#define WARPLINE_BASE_OWN_THREAD_H_

#include <pthread.h>

#include <csignal>
#include <functional>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace warpline {

namespace internal {
inline constinit thread_local bool is_own_thread = false;
}  // namespace internal

// Whether StartOwnThread started the calling thread.
inline bool IsOwnThread() { return internal::is_own_thread; }

// Starts a thread that none of the program's signals can land on.
inline std::thread StartOwnThread(std::function<void()> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  std::thread thread([body = std::move(body)] {
    internal::is_own_thread = true;
    body();
  });
  pthread_setname_np(thread.native_handle(), "warpline");
  return thread;
}

}  // namespace warpline

#endif  // WARPLINE_BASE_OWN_THREAD_H_
