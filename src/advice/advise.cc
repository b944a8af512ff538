#include "advice/advise.h"

#include "absl/strings/str_format.h"
#include "advice/occupancy.h"

namespace warpline::advice {

void Advise(Results& results) {
  for (Kernel& kernel : results.kernels) {
    if (!kernel.shape || kernel.device >= results.devices.size()) continue;
    const Device& device = results.devices[kernel.device];
    const auto occupancy = OccupancyOf(*kernel.shape, kernel.resources, device);
    if (!occupancy || occupancy->busy_sms * 2 > device.sm_count) continue;
    kernel.verdict = {.kind = "parallelism",
                      .summary = "bound by too little parallelism",
                      .evidence = {absl::StrFormat("Its grid reaches %.0f of %d SMs.",
                                                   occupancy->busy_sms, device.sm_count)}};
  }
}

}  // namespace warpline::advice
