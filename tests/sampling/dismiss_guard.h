#ifndef WARPLINE_TESTS_SAMPLING_DISMISS_GUARD_H_
#define WARPLINE_TESTS_SAMPLING_DISMISS_GUARD_H_

#include "cuda/counting_guard.h"
#include "tests/sampling/fake/fake_cuda.h"

namespace warpline::sampling {

// The guard outlasts collections, so it must go before the fake begins anew.
inline void DismissCountingGuard() {
  fake_cuda::DestroyCountedContexts();
  cuda::CountingGuard::Get().Unsubscribe();
}

}  // namespace warpline::sampling

#endif  // WARPLINE_TESTS_SAMPLING_DISMISS_GUARD_H_
