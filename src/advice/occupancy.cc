#include "advice/occupancy.h"

#include <cuda_occupancy.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "recording/recording.h"

namespace warpline::advice {
namespace {

// The units in which an SM hands out its resources. The defaults are those of recent GPUs.
struct AllocationUnits {
  int registers = 256;
  int register_files = 4;
  int shared_bytes = 128;
};

// The toolkit's calculator as a whole would refuse a GPU that is newer than the toolkit, and needs
// limits that a recording does not have. So only its tables of units are used.
AllocationUnits AllocationUnitsOf(const Device& device) {
  cudaOccDeviceProp properties;
  properties.computeMajor = static_cast<int>(device.sm_version / 10);
  properties.computeMinor = static_cast<int>(device.sm_version % 10);
  // Each call leaves the default in place if it does not know the GPU.
  AllocationUnits units;
  cudaOccRegAllocationGranularity(&units.registers, &properties);
  cudaOccSubPartitionsPerMultiprocessor(&units.register_files, &properties);
  cudaOccSMemAllocationGranularity(&units.shared_bytes, &properties);
  return units;
}

double RoundUpTo(double value, double unit) { return std::ceil(value / unit) * unit; }

}  // namespace

std::optional<Occupancy> OccupancyOf(const LaunchShape& shape,
                                     const std::optional<Resources>& resources,
                                     const Device& device) {
  Occupancy result{.blocks = static_cast<double>(recording::Volume(shape.grid)),
                   .threads_per_block = static_cast<double>(recording::Volume(shape.block))};
  if (result.blocks == 0 || result.threads_per_block == 0 || device.sm_count == 0) {
    return std::nullopt;
  }
  result.warps_per_block = std::ceil(result.threads_per_block / kWarpSize);
  result.max_warps = device.max_threads_per_sm / kWarpSize;
  result.blocks_per_sm = std::floor(result.max_warps / result.warps_per_block);

  const auto limit_to = [&result](double blocks, Occupancy::Limit limit) {
    if (std::floor(blocks) < result.blocks_per_sm) {
      result.blocks_per_sm = std::floor(blocks);
      result.limit = limit;
    }
  };
  if (device.max_blocks_per_sm > 0) limit_to(device.max_blocks_per_sm, Occupancy::Limit::kBlocks);
  const AllocationUnits units = AllocationUnitsOf(device);
  const Resources used = resources.value_or(Resources{});
  if (used.registers > 0 && device.registers_per_sm > 0) {
    const double per_warp = RoundUpTo(used.registers * kWarpSize, units.registers);
    const double warps =
        std::floor(static_cast<double>(device.registers_per_sm) / units.register_files / per_warp) *
        units.register_files;
    limit_to(warps / result.warps_per_block, Occupancy::Limit::kRegisters);
  }
  const double shared = static_cast<double>(used.static_shared_bytes) + shape.dynamic_shared_bytes;
  if (shared > 0 && device.shared_bytes_per_sm > 0) {
    const double per_block =
        RoundUpTo(shared + device.reserved_shared_bytes_per_block, units.shared_bytes);
    limit_to(device.shared_bytes_per_sm / per_block, Occupancy::Limit::kSharedMemory);
  }
  if (result.blocks_per_sm == 0) return std::nullopt;

  result.busy_sms = std::min<double>(result.blocks, device.sm_count);
  result.warps =
      std::min(result.blocks_per_sm, result.blocks / result.busy_sms) * result.warps_per_block;
  return result;
}

double LastWaveCost(const Occupancy& occupancy) {
  const double each = occupancy.blocks / occupancy.busy_sms;
  return std::ceil(each) / each;
}

}  // namespace warpline::advice
