// The driver calls that warpline watches, and what their arguments say.

#ifndef WARPLINE_SAMPLING_CALLS_H_
#define WARPLINE_SAMPLING_CALLS_H_

#include <cstdint>
#include <string_view>

#include "recording/recording.h"
#include "sampling/cuda_api.h"

namespace warpline::sampling {

enum class CallKind : uint8_t {
  kIgnored,  // Queries and waits, which are safe at any time.
  kGated,    // Must pass the gate, and is of no other interest.
  kLaunch,
  kLaunchCooperative,
  kLaunchEx,
  kGraphLaunch,
  kGraphInstantiate,
  kGraphEdit,  // Changes or destroys an executable graph.
  kBeginCapture,
  kEndCapture,
  kStreamDestroy,
  kLibraryLoad,  // Hands the driver an image, which a later call loads into a context.
  kMayLoadCode,  // Such a later call, unless it is a launch or builds a graph.
  kModuleLoad,   // Does both.
  kModuleUnload,
  kContextCreate,
  kContextDestroy,
  kPrimaryContextDrop,  // A release or a reset, which may destroy it.
  kAllocate,            // Makes device memory that we may read, or a handle to it.
  kFree,                // May unmap device memory.
  kPeerAccess,
  kProfilerStart,
  kProfilerStop,
};

struct CallType {
  CallKind kind = CallKind::kIgnored;
  bool per_thread_stream = false;  // Stream 0 means the thread's own default stream.

  bool is_launch() const { return kind >= CallKind::kLaunch && kind <= CallKind::kLaunchEx; }
};

// By name, so that versions of a call that are newer than our headers are covered.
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

Launch DecodeLaunch(CallType type, const void* arguments);

// `stream` as our own calls must name it.
inline CUstream ExplicitStream(CallType type, CUstream stream) {
  if (stream != nullptr) return stream;
  return type.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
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

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CALLS_H_
