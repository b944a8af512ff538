#include "advice/occupancy.h"

#include <cuda_occupancy.h>
#include <gtest/gtest.h>

#include "tests/advice/sketch.h"

namespace warpline::advice {
namespace {

Occupancy Launch(uint32_t blocks, uint32_t threads, Resources resources = {}) {
  return OccupancyOf({.grid = {blocks, 1, 1}, .block = {threads, 1, 1}}, resources, RoundDevice())
      .value_or(Occupancy{});
}

TEST(Occupancy, RegistersAreHandedOutInUnits) {
  EXPECT_EQ(Launch(9000, 256, {.registers = 32}).warps, 64);
  const Occupancy occupancy = Launch(9000, 256, {.registers = 33});  // Costs as much as 40.
  EXPECT_EQ(occupancy.warps, 48);
  EXPECT_EQ(occupancy.limit, Occupancy::Limit::kRegisters);
}

TEST(Occupancy, SharedMemoryIncludesTheReservedKilobyte) {
  EXPECT_EQ(Launch(9000, 128, {.static_shared_bytes = 56 << 10}).blocks_per_sm, 4);
  EXPECT_EQ(Launch(9000, 128, {.static_shared_bytes = 57 << 10}).blocks_per_sm, 3);
}

// The limits that the driver reports for an architecture.
Device Gpu(uint32_t sm_version, uint32_t threads, uint32_t blocks, uint32_t shared_kib) {
  Device device = RoundDevice();
  device.sm_version = sm_version;
  device.max_threads_per_sm = threads;
  device.max_blocks_per_sm = blocks;
  device.shared_bytes_per_sm = shared_kib << 10;
  device.reserved_shared_bytes_per_block = sm_version >= 80 ? 1024 : 0;
  return device;
}

double BlocksPerSm(const Device& device, uint32_t threads, const Resources& resources) {
  return OccupancyOf({.grid = {9000, 1, 1}, .block = {threads, 1, 1}}, resources, device)
      .value_or(Occupancy{})
      .blocks_per_sm;
}

TEST(Occupancy, SharedMemoryIsHandedOutInLargerUnitsOnSm75) {
  // Six blocks of 85 units of 128 bytes would fit in 64 KiB, but only five of 43 units of 256.
  EXPECT_EQ(BlocksPerSm(Gpu(75, 1024, 16, 64), 32, {.static_shared_bytes = 85 * 128}), 5);
}

int BlocksByNvidiasCalculator(const Device& device, int threads, const Resources& resources) {
  cudaOccDeviceProp gpu;
  gpu.computeMajor = static_cast<int>(device.sm_version / 10);
  gpu.computeMinor = static_cast<int>(device.sm_version % 10);
  gpu.maxThreadsPerBlock = 1024;
  gpu.maxThreadsPerMultiprocessor = static_cast<int>(device.max_threads_per_sm);
  gpu.regsPerBlock = gpu.regsPerMultiprocessor = static_cast<int>(device.registers_per_sm);
  gpu.warpSize = 32;
  gpu.sharedMemPerBlock = 48 << 10;
  gpu.sharedMemPerMultiprocessor = device.shared_bytes_per_sm;
  gpu.reservedSharedMemPerBlock = device.reserved_shared_bytes_per_block;
  gpu.sharedMemPerBlockOptin = gpu.sharedMemPerMultiprocessor - gpu.reservedSharedMemPerBlock;
  gpu.numSms = static_cast<int>(device.sm_count);
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = static_cast<int>(resources.registers);
  kernel.sharedSizeBytes = resources.static_shared_bytes;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  EXPECT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, 0),
            CUDA_OCC_SUCCESS);
  return result.activeBlocksPerMultiprocessor;
}

TEST(Occupancy, AgreesWithNvidiasCalculator) {
  for (const Device& device :
       {Gpu(75, 1024, 16, 64), Gpu(80, 2048, 32, 164), Gpu(86, 1536, 16, 100),
        Gpu(89, 1536, 24, 100), Gpu(90, 2048, 32, 228), Gpu(100, 2048, 32, 228),
        Gpu(120, 1536, 24, 100)}) {
    for (const int threads : {1, 32, 65, 96, 256, 416, 1024}) {
      for (uint32_t registers = 16; registers <= 255; registers += 17) {
        for (uint32_t shared = 0; shared <= 48 << 10; shared += 127) {
          const Resources used{.registers = registers, .static_shared_bytes = shared};
          ASSERT_EQ(BlocksPerSm(device, threads, used),
                    BlocksByNvidiasCalculator(device, threads, used))
              << "sm_" << device.sm_version << ", " << threads << " threads, " << registers
              << " registers, " << shared << " bytes";
        }
      }
    }
  }
}

TEST(Occupancy, SmallBlocksRunOutOfSlots) {
  EXPECT_EQ(Launch(9000, 8).warps, 32);
  EXPECT_EQ(Launch(9000, 8).limit, Occupancy::Limit::kBlocks);
}

TEST(Occupancy, ASmallGridFillsFewSms) {
  EXPECT_EQ(Launch(10, 256).busy_sms, 10);
  EXPECT_EQ(Launch(10, 256).warps, 8);
}

TEST(Occupancy, IsUnknownForALaunchThatCannotRun) {
  EXPECT_FALSE(OccupancyOf({}, {}, RoundDevice()));
  EXPECT_FALSE(OccupancyOf({.grid = {1, 1, 1}, .block = {4096, 1, 1}}, {}, RoundDevice()));
  EXPECT_FALSE(OccupancyOf({.grid = {1, 1, 1}, .block = {32, 1, 1}}, {}, Device{}));
}

}  // namespace
}  // namespace warpline::advice
