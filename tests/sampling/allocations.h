// Counts the test program's uses of operator new.

#ifndef WARPLINE_TESTS_SAMPLING_ALLOCATIONS_H_
#define WARPLINE_TESTS_SAMPLING_ALLOCATIONS_H_

#include <cstdint>

namespace warpline::sampling {

// Those that have not been deleted, over all threads.
int64_t LiveAllocations();

// Those that warpline has made in the callbacks of this thread.
int64_t AllocationsInCallbacks();

}  // namespace warpline::sampling

#endif  // WARPLINE_TESTS_SAMPLING_ALLOCATIONS_H_
