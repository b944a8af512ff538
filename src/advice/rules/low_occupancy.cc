#include <optional>

#include "absl/strings/str_format.h"
#include "advice/rules/rules.h"

namespace warpline::advice {

Proposals FindLowOccupancy(const SpeedModel& speed_model) {
  const Workload& workload = speed_model.workload();
  const model::Kernel& kernel = *workload.kernel;
  if (!workload.occupancy || !workload.shape || !kernel.resources) return {};
  const Occupancy& now = *workload.occupancy;
  const bool registers = now.limit == Occupancy::Limit::kRegisters;
  if (!registers && now.limit != Occupancy::Limit::kSharedMemory) return {};
  if (2 * now.warps > now.max_warps || workload.HasEnoughWarps()) return {};

  // Shared memory is sized by the programmer and may be cut at will. Registers hold what the code
  // needs, so no more than half of them are taken to be spare.
  LaunchShape shape = *workload.shape;
  Resources resources = *kernel.resources;
  if (registers) {
    resources.registers /= 2;
  } else {
    shape.dynamic_shared_bytes = resources.static_shared_bytes = 0;
  }
  const Occupancy then = OccupancyOf(shape, resources, *workload.device).value_or(now);
  Edit edit = speed_model.Unchanged();
  edit.warps *= then.warps / now.warps;
  const double shared_bytes = static_cast<double>(kernel.resources->static_shared_bytes) +
                              workload.shape->dynamic_shared_bytes;
  return {{
      .kind = "low_occupancy",
      .message = absl::StrFormat(
          "An SM holds %.0f of %.0f warps, too few to hide their waits, because %s.", now.warps,
          now.max_warps,
          registers ? absl::StrFormat("a thread takes %d registers", kernel.resources->registers)
                    : absl::StrFormat("a block takes %.0f bytes of shared memory", shared_bytes)),
      .fix = registers ? Fix::kFewerRegisters : Fix::kLessSharedMemory,
      .edit = edit,
  }};
}

}  // namespace warpline::advice
