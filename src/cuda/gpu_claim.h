#ifndef WARPLINE_CUDA_GPU_CLAIM_H_
#define WARPLINE_CUDA_GPU_CLAIM_H_

#include <cstdint>
#include <memory>

#include "base/clock.h"
#include "cuda/api.h"

namespace warpline::cuda {

// Tells the other warpline processes of this host that a GPU is being sampled, so that they need
// not learn it from CUPTI, which detaches when it finds the counters busy.
//
// A claim is the name of an abstract socket. It needs no file, ends with the process, and does not
// pass to children. A process that waits for it connects, and no data is ever sent.
class GpuClaim {
 public:
  // Null if another process has the GPU until `deadline`. Where the host allows no sockets, the
  // claim is empty.
  static std::shared_ptr<GpuClaim> Take(const Api& api, uint32_t gpu, Deadline deadline);

  // Whether another process has waited for the GPU since it was taken.
  bool IsWanted() const;

  explicit GpuClaim(int socket);
  GpuClaim(const GpuClaim&) = delete;
  GpuClaim& operator=(const GpuClaim&) = delete;
  ~GpuClaim();

 private:
  size_t slot_;
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_GPU_CLAIM_H_
