#include "tests/sampling/allocations.h"

#include <atomic>
#include <cstdlib>
#include <new>

#include "tests/sampling/fake/fake_cuda.h"

namespace warpline::sampling {
namespace {

// Relaxed, since an order between threads would hide races from ThreadSanitizer.
constinit std::atomic<int64_t> live_allocations = 0;
constinit thread_local int64_t allocations_in_callbacks = 0;

}  // namespace

int64_t LiveAllocations() { return live_allocations.load(std::memory_order_relaxed); }
int64_t AllocationsInCallbacks() { return allocations_in_callbacks; }

}  // namespace warpline::sampling

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  warpline::sampling::live_allocations.fetch_add(1, std::memory_order_relaxed);
  if (fake_cuda::InSubscriber()) ++warpline::sampling::allocations_in_callbacks;
  return std::malloc(size != 0 ? size : 1);
}

void* operator new(size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  if (memory == nullptr) return;
  warpline::sampling::live_allocations.fetch_sub(1, std::memory_order_relaxed);
  std::free(memory);
}

void operator delete(void* memory, size_t /*size*/) noexcept { operator delete(memory); }
