// The driver calls that warpline watches, and what their arguments say.

#ifndef WARPLINE_CUDA_CALLS_H_
#define WARPLINE_CUDA_CALLS_H_

#include <cstdint>
#include <string_view>

#include "cuda/api.h"
#include "recording/recording.h"

namespace warpline::cuda {

enum class CallKind : uint8_t {
  kIgnored,  // Queries and waits, which are safe at any time.
  kGated,    // Must pass the gate, and is of no other interest.
  kLaunch,
  kLaunchCooperative,
  kLaunchEx,
  kGraphLaunch,
  kGraphAddNode,  // Adds what may be a kernel to a graph.
  kGraphInstantiate,
  kGraphEdit,          // Changes or destroys an executable graph.
  kConditionalHandle,  // Makes the handle that a graph's conditional node needs.
  kBeginCapture,
  kEndCapture,
  kStreamDestroy,
  kLibraryLoad,  // Hands the driver an image, which a later call loads into a context.
  kMayLoadCode,  // Such a later call, unless it is a launch or builds a graph.
  kModuleLoad,   // Does both.
  kModuleUnload,
  kContextCreate,
  kContextDestroy,
  kPrimaryContextRetain,   // Creates the context, unless it is active.
  kPrimaryContextRelease,  // Destroys it, if that was the last reference.
  kPrimaryContextReset,
  kAllocate,  // Makes device memory that we may read, or a handle to it.
  kFree,      // May unmap device memory.
  kPeerAccess,
  kProfilerStart,
  kProfilerStop,
};

struct CallType {
  CallKind kind = CallKind::kIgnored;
  bool per_thread_stream = false;  // Stream 0 means the thread's own default stream.

  bool is_launch() const { return kind >= CallKind::kLaunch && kind <= CallKind::kLaunchEx; }
  bool may_create_context() const {
    return kind == CallKind::kContextCreate || kind == CallKind::kPrimaryContextRetain;
  }
  bool may_destroy_context() const {
    return kind == CallKind::kContextDestroy || kind == CallKind::kPrimaryContextRelease ||
           kind == CallKind::kPrimaryContextReset;
  }
  // Whether it may take away code, and with it the memory of variables.
  bool tears_down() const { return kind == CallKind::kModuleUnload || may_destroy_context(); }
};

// Goes by the name, so that it also knows versions of a call that are newer than our headers.
CallType ClassifyCall(std::string_view name);

struct Launch {
  CUfunction function = nullptr;  // Or a CUkernel.
  CUstream stream = nullptr;
  recording::Shape shape;
  bool programmatic = false;  // It may start before the kernel ahead of it ends.
  // As cuLaunchKernel takes them, and valid until the call returns.
  void** arguments = nullptr;
  void** extra = nullptr;
};

// Fills `launch` in place, since copying a result would cost each launch a tenth of its callbacks.
void DecodeLaunch(CallType type, const void* arguments, Launch& launch);

// The handle that names `stream` in our own calls, where 0 always means the legacy default stream.
inline CUstream ExplicitStream(CallType type, CUstream stream) {
  if (stream != nullptr) return stream;
  return type.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

// An identity for a stream that ExplicitStream has named. The handle of the per-thread default
// stream will not do as one, since it names another stream in each thread.
inline const void* StreamId(CUstream stream) {
  static constinit thread_local char own_stream = 0;
  return stream == CU_STREAM_PER_THREAD ? static_cast<const void*>(&own_stream) : stream;
}

// Argument `index` of a call whose arguments up to it all have 8 bytes, as handles and sizes do.
// The versions of a call differ only in later arguments.
template <typename T>
T Argument(const void* arguments, int index = 0) {
  return static_cast<const T*>(arguments)[index];
}

inline uint64_t Blocks(const recording::Shape& shape) {
  return uint64_t{shape.grid[0]} * shape.grid[1] * shape.grid[2];
}

inline uint64_t Threads(const recording::Shape& shape) {
  return Blocks(shape) * shape.block[0] * shape.block[1] * shape.block[2];
}

// The shape in any of the driver's structs that describe a launch.
template <typename Parameters>
recording::Shape ShapeOf(const Parameters& p) {
  return {{p.gridDimX, p.gridDimY, p.gridDimZ},
          {p.blockDimX, p.blockDimY, p.blockDimZ},
          p.sharedMemBytes};
}

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_CALLS_H_
