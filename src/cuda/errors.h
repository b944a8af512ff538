// The result codes of CUPTI and the driver, in words that say what to do.

#ifndef WARPLINE_CUDA_ERRORS_H_
#define WARPLINE_CUDA_ERRORS_H_

#include "absl/status/status.h"
#include "cuda/api.h"
#include "cuda/problem.h"

// Calls a function of the table, and gives an absl::Status.
#define WARPLINE_CALL(api, function, ...) \
  ::warpline::cuda::Explain(api, (api).function(__VA_ARGS__), #function)

#define WARPLINE_RETURN_IF_ERROR(expression)                             \
  do {                                                                   \
    if (absl::Status status = (expression); !status.ok()) return status; \
  } while (false)

namespace warpline::cuda {

// One cause gives one message, whichever call met it, so that the user reads it once.
absl::Status Explain(const Api& api, CUptiResult result, const char* call);
absl::Status Explain(const Api& api, CUresult result, const char* call);

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_ERRORS_H_
