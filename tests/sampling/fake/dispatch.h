// As in the real driver, each exported function only jumps through a writable pointer. So the
// definitions in driver_*.cc get other symbols here, and dispatch.cc exports the real names.

#ifndef WARPLINE_TESTS_SAMPLING_FAKE_DISPATCH_H_
#define WARPLINE_TESTS_SAMPLING_FAKE_DISPATCH_H_

#include <cuda.h>
#include <cudaProfiler.h>

// NOLINTNEXTLINE(readability-identifier-naming): the driver's name, which cuda.h does not declare.
extern "C" decltype(cuLaunchKernel) cuLaunchKernel_ptsz;

// Two steps, so that cuda.h's macros apply to the name.
#define FAKE_QUOTE_AS_IS(name) #name
#define FAKE_QUOTE(name) FAKE_QUOTE_AS_IS(name)

#ifdef __x86_64__
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here.
#define FAKE_DRIVER_FUNCTION(name) \
  extern "C" decltype(::name) name __asm__("body_of_" FAKE_QUOTE(name));
// NOLINTEND(bugprone-macro-parentheses)
namespace fake_cuda {
#include "driver_functions.inc"
}  // namespace fake_cuda
#undef FAKE_DRIVER_FUNCTION
#endif

#endif  // WARPLINE_TESTS_SAMPLING_FAKE_DISPATCH_H_
