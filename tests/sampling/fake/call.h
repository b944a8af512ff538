// What surrounds the body of each exported function: the lock, callbacks, hooks and failures.

#ifndef WARPLINE_TESTS_SAMPLING_FAKE_CALL_H_
#define WARPLINE_TESTS_SAMPLING_FAKE_CALL_H_

#include "absl/functional/function_ref.h"
#include "tests/sampling/fake/world.h"

namespace fake_cuda {

// Unlike std::function it allocates nothing, which would be counted as the caller's doing.
using absl::FunctionRef;

// A scope that holds the mutex, with the GPUs brought up to the present.
class Access {
 public:
  Access();
  ~Access();
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;

 private:
  bool in_subscriber_;
};

// Runs `body` without the mutex.
void Unlocked(const std::function<void()>& body);

// The innermost driver call of this thread, as its body sees it.
struct Call {
  std::string_view name;
  CUcontext context = nullptr;  // The current one.
  uint32_t correlation = 0;
};

enum class Needs { kNothing, kContext, kSubmission, kFree };

// `name` is __func__, and `arguments` is what callbacks get as functionParams.
CUresult DriverCall(const char* name, Needs needs, const void* arguments,
                    FunctionRef<CUresult(const Call&)> body, CUfunction launched = nullptr);

// For a call whose arguments are all pointers.
inline CUresult DriverCall(const char* name, Needs needs,
                           std::initializer_list<const void*> arguments,
                           FunctionRef<CUresult(const Call&)> body) {
  return DriverCall(name, needs, arguments.begin(), body);
}

CUptiResult CuptiCall(const char* name, FunctionRef<CUptiResult()> body);

// A sampling or counting call, for one thread at a time. A change also excludes submissions.
enum class Effect { kRead, kChange };
CUptiResult ContextCall(const char* name, CUcontext context, Effect effect,
                        FunctionRef<CUptiResult(ContextTools&)> body);

// What cuptiFinalize does, and CUPTI by itself when the counters are busy. Needs the mutex.
void Detach();

// These need the mutex, and let go of it around a callback.
bool Subscribed(CUpti_CallbackDomain domain, CUpti_CallbackId id);
void RaiseResource(CUpti_CallbackId id, CUcontext context, CUmodule module = nullptr);

// Null for an id that is no call.
const char* DriverCallName(CUpti_CallbackId id);
const char* RuntimeCallName(CUpti_CallbackId id);

}  // namespace fake_cuda

#endif  // WARPLINE_TESTS_SAMPLING_FAKE_CALL_H_
