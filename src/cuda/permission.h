#ifndef WARPLINE_CUDA_PERMISSION_H_
#define WARPLINE_CUDA_PERMISSION_H_

namespace warpline::cuda {

// Names the folder to read in place of /proc.
inline constexpr char kProcfsVariable[] = "WARPLINE_PROCFS";

// Whether the driver is sure to refuse this process the GPU's counters: it keeps them for
// administrators, and the process has neither CAP_SYS_ADMIN nor CAP_PERFMON. This is found without
// asking CUPTI, which may leave the process after an error.
bool CountersAreForbidden();

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_PERMISSION_H_
