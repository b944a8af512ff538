#include "sampling/program_call.h"

#include "cuda/own_calls.h"

namespace warpline::sampling {

bool LoadAheadOfLaunch(const cuda::Api& api, DirectLaunch& launch) {
  if (launch.kernel != nullptr || launch.function_loaded) return true;
  // Where sampling is enabled but stopped, loading a module takes the GPU's counters. If they were
  // busy, CUPTI would detach inside our own callback.
  if (launch.context->sampling() == Sampling::kStopped) return false;
  const cuda::OwnCalls own(api);
  api.cuFuncLoad(cuda::FunctionOf(api, launch.details.function));
  return launch.function_loaded = true;
}

}  // namespace warpline::sampling
