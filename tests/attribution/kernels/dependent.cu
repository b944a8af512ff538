// Kernels that wait for another grid, or launch one.

extern "C" __global__ void Producer(float* values) {
  cudaTriggerProgrammaticLaunchCompletion();
  values[threadIdx.x] += 1;
}

extern "C" __global__ void Consumer(float* values) {
  cudaGridDependencySynchronize();
  values[threadIdx.x] *= 2;
}

// Stands in for the device runtime's function, which the linker would add.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __device__ __noinline__ void __cudaCDP2LaunchStandIn(float* values) { values[0] = 0; }

extern "C" __global__ void Parent(float* values) { __cudaCDP2LaunchStandIn(values); }
