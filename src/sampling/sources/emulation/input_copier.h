#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_INPUT_COPIER_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_INPUT_COPIER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/mutex.h"
#include "sampling/source.h"
#include "sampling/sources/emulation/device_memory.h"
#include "sampling/sources/emulation/emulator.h"
#include "sampling/sources/emulation/input_buffers.h"
#include "sampling/sources/emulation/input_copy.h"
#include "sampling/sources/emulation/kernel_codes.h"

namespace warpline::sampling {

// A launch as emulation needs it, whether it is direct or a node of a graph.
struct PackedLaunch {
  const KernelCode* code = nullptr;  // Null if no loaded module is known to hold the kernel.
  CUfunction handle = nullptr;
  recording::Shape shape;
  std::string arguments;
};

// Copies the input of launches whose counts depend on it, and keeps each kernel to its allowance:
// all of its copies together take a millisecond at most. Safe for any thread of the program's.
//
// A copy is made on a stream of our own while the launch waits. That gives the right data only if
// the launch's stream is idle, so each copy begins with AwaitStream.
class InputCopier {
 public:
  struct Input {
    PackedLaunch launch;
    std::map<uint32_t, uint64_t> variable_addresses;
    std::shared_ptr<InputCopy> copy;
  };

  InputCopier(const SourceEnvironment& environment, DeviceMemory& memory, const Emulator& emulator);

  // The fewest threads that a launch of the kernel must have to get a copy, or UINT64_MAX if none
  // will.
  uint64_t LeastThreads(uint32_t gpu, const KernelCode& code);
  bool Wants(uint32_t gpu, const KernelCode& code, const recording::Shape& shape) {
    return cuda::Threads(shape) >= LeastThreads(gpu, code);
  }
  // Notes that a copy is about to be tried, and returns whether it is the first try since the last
  // copy.
  bool NoteTry(uint32_t gpu, const KernelCode& code);

  // Returns whether all that a launch in `stream` would wait for has ended, and a copy can be made.
  // It waits for a few microseconds, or for half a millisecond if `patient`. The first call in a
  // context closes the gate for a moment.
  bool AwaitStream(ProgramCall& call, Context& context, CUstream stream, bool patient);

  // `meanwhile` is what may run between the copy and the kernel. With `recheck`, the copy is used
  // only if the memory still agrees with it after the launch.
  std::optional<Input> Copy(const InsideGate& inside_gate, const Context& context,
                            PackedLaunch launch, const Writes& meanwhile, bool recheck);

 private:
  struct Allowance {
    Duration remaining = std::chrono::milliseconds(1);
    uint64_t least_threads = 0;
    uint32_t tries = 0;  // Since the last copy.
  };
  struct InContext {
    InContext(const cuda::Api& /*api*/, const Context& /*context*/) {}
    // After a try in vain, the reader is not opened until this time.
    std::atomic<uint64_t> next_open_ns = 0;
  };

  Allowance AllowanceOf(uint32_t gpu, const KernelCode& code);
  bool OpenReader(ThreadLocks& locks, Context& context);

  const cuda::Api& api_;
  Registry& registry_;
  Recorder& recorder_;
  DeviceMemory& memory_;
  const Emulator& emulator_;
  const ContextSlot<InContext> slot_;
  Mutex mutex_;
  std::map<std::pair<uint32_t, const KernelCode*>, Allowance> allowances_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_INPUT_COPIER_H_
