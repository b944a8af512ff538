#ifndef WARPLINE_SAMPLING_CALLS_CALL_STATE_H_
#define WARPLINE_SAMPLING_CALLS_CALL_STATE_H_

#include <cstdint>
#include <optional>

#include "recording/recording.h"
#include "sampling/program_call.h"

namespace warpline::sampling {

// What the handlers keep from a call's first callback to its last, beside what sources see. Each
// thread has one. It has no destructor, since a program still makes calls while its thread-local
// objects are being destroyed.
struct CallState : ProgramCall {
  // Set for a routine launch, which needs nothing but to be added to it.
  Tally* routine_tally = nullptr;
  bool ends_collection = false;  // It is the last launch that the options ask for.
  bool threw = false;            // Memory ran out, so nothing more is done about this call.

  // Of a wanted launch:
  bool sampled = false;
  bool awaits_cubin =
      false;  // It is the first through its handle, and CUPTI is to name its module.
  uint64_t awaits_cubin_since_ns = 0;
  bool has_cubin = false;

  // What the driver's callbacks have said during the call:
  CUcontext created_context = nullptr;
  std::optional<uint32_t> loaded_module;  // CUPTI's id of the last one.
  bool unloaded_module = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CALLS_CALL_STATE_H_
