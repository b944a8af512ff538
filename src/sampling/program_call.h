#ifndef WARPLINE_SAMPLING_PROGRAM_CALL_H_
#define WARPLINE_SAMPLING_PROGRAM_CALL_H_

#include <cstdint>

#include "cuda/calls.h"
#include "sampling/locks.h"
#include "sampling/registry/context.h"
#include "sampling/registry/kernel_table.h"

namespace warpline::sampling {

// A launch of a kernel or of a graph that will really run: it is not being captured.
struct Submission {
  Context* context = nullptr;
  bool wanted = false;       // Whether the selector has chosen it.
  bool passed_over = false;  // It matches the pattern, but was skipped or came in a pause.
  bool traced = false;       // Set by a source that will total its kernels from the trace.
};

// A launch of one kernel, outside any graph.
struct DirectLaunch : Submission {
  cuda::Launch details;
  const KernelTable::Name* name = nullptr;
  // Null before the first launch through a handle, since only the launch itself tells the cubin.
  // After a launch, it is null if that has failed.
  Kernel* kernel = nullptr;
  bool function_loaded = false;
  bool captured =
      false;  // It only adds a node to a graph. It has `details` and `name`, and no more.
  Site* site = nullptr;  // Set if its caller was looked at, and `kernel` was known by then.

  // These are set after a launch that has succeeded.
  uint64_t ordinal = 0;  // Among the kernel's direct launches that are not routine, from 1.
  KernelTable::Tallied tallied;
};

struct GraphLaunch : Submission {
  CUgraphExec graph = nullptr;
  CUstream stream = nullptr;
};

// One driver call of the program's, from its first callback to its last. A function that is given
// one runs on the thread that makes the call, inside the gate.
struct ProgramCall {
  const InsideGate& inside_gate() const { return *locks.inside_gate(); }

  template <typename T>
  T Argument(int index = 0) const {
    return cuda::Argument<T>(data->functionParams, index);
  }

  ThreadLocks locks;
  cuda::CallType type;
  const CUpti_CallbackData* data = nullptr;  // Of the callback that is running.
  uint32_t correlation = 0;
  bool succeeded = false;    // Set once the driver has done its part.
  recording::Caller caller;  // Empty unless a source has looked at who makes the call.

  // `launch` is valid in the steps for a launch. In BeforeCall and AfterCall, `graph_launch` has a
  // context if the call launches a graph.
  DirectLaunch launch;
  GraphLaunch graph_launch;
};

// Loads the function of a first launch ahead of it, so that loading is not timed or counted with
// the kernel, and so that its code can be found. Returns false if it is a first launch and that is
// not safe now.
bool LoadAheadOfLaunch(const cuda::Api& api, DirectLaunch& launch);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_PROGRAM_CALL_H_
