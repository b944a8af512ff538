#ifndef WARPLINE_CUDA_DIAGNOSIS_H_
#define WARPLINE_CUDA_DIAGNOSIS_H_

#include <string>
#include <vector>

namespace warpline::cuda {

struct Check {
  enum class Outcome { kPassed, kFailed, kSkipped };
  std::string subject;  // Such as "driver".
  Outcome outcome = Outcome::kSkipped;
  std::string message;  // What was found; for a failure, the cause and the remedy.
};

// Checks the driver, CUPTI, and that each GPU can be sampled now. It creates a context on each GPU,
// so it is for a process of its own.
std::vector<Check> Diagnose();

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_DIAGNOSIS_H_
