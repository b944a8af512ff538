// The driver's calls that submit kernels, copies and memsets.

#include <cstring>

#include "tests/sampling/fake/queue.h"
#include "tests/sampling/fake/tools.h"

namespace fake_cuda {
namespace {

void** KeepArguments(CUfunction function, void** values) {
  if (values == nullptr) return nullptr;
  Arguments& kept = TheWorld().arguments.emplace_back();
  const std::vector<size_t> sizes = ParameterSizes(function->name);
  for (size_t i = 0; i < sizes.size(); ++i) std::memcpy(&kept.values[i], values[i], sizes[i]);
  return kept.pointers.data();
}

template <typename Shape>
CUresult LaunchCall(const char* name, const void* arguments, CUfunction function,
                    const Shape& shape, void** values) {
  CUDA_KERNEL_NODE_PARAMS launch{function,        shape.gridDimX,      shape.gridDimY,
                                 shape.gridDimZ,  shape.blockDimX,     shape.blockDimY,
                                 shape.blockDimZ, shape.sharedMemBytes};
  const auto body = [&](const Call& call) {
    if (BlocksOf(launch) == 0) return CUDA_ERROR_INVALID_VALUE;
    CUstream stream = StreamOf(call, shape.hStream);
    if (stream->capture == nullptr) return SubmitKernel(call, stream, launch);
    if (stream->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    launch.kernelParams = KeepArguments(function, values);
    stream->capture->nodes.push_back({.launch = launch});
    return CUDA_SUCCESS;
  };
  return DriverCall(name, Needs::kSubmission, arguments, body, function);
}

CUresult TransferCall(const char* name, CUpti_ActivityKind kind, CUdeviceptr to, size_t bytes,
                      CUstream handle) {
  return DriverCall(name, Needs::kSubmission, {}, [&](const Call& call) {
    CUstream stream = StreamOf(call, handle);
    if (stream->capture != nullptr) {
      stream->capture->nodes.push_back({kind == CUPTI_ACTIVITY_KIND_MEMSET
                                            ? CU_GRAPH_NODE_TYPE_MEMSET
                                            : CU_GRAPH_NODE_TYPE_MEMCPY,
                                        {},
                                        nullptr,
                                        to});
    } else {
      Submit(stream,
             {.kind = kind, .duration_ns = bytes, .correlation = call.correlation, .bytes = bytes});
    }
    return CUDA_SUCCESS;
  });
}

}  // namespace

extern "C" {

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream, void** values,
                        void** extra) {
  const cuLaunchKernel_params arguments{f, gx, gy, gz, bx, by, bz, shared, stream, values, extra};
  return LaunchCall(__func__, &arguments, f, arguments, values);
}

// NOLINTNEXTLINE(readability-identifier-naming): the driver's name.
CUresult cuLaunchKernel_ptsz(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                             unsigned by, unsigned bz, unsigned shared, CUstream stream,
                             void** values, void** extra) {
  const cuLaunchKernel_ptsz_params arguments{f,  gx,     gy,     gz,     bx,   by,
                                             bz, shared, stream, values, extra};
  return LaunchCall(__func__, &arguments, f, arguments, values);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                   unsigned by, unsigned bz, unsigned shared, CUstream stream,
                                   void** values) {
  const cuLaunchCooperativeKernel_params arguments{f,  gx, gy,     gz,     bx,
                                                   by, bz, shared, stream, values};
  return LaunchCall(__func__, &arguments, f, arguments, values);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** values, void** extra) {
  const cuLaunchKernelEx_params arguments{config, f, values, extra};
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    ThisThread().in_dependent_launch |=
        config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  }
  const CUresult result = LaunchCall(__func__, &arguments, f, *config, values);
  ThisThread().in_dependent_launch = false;
  return result;
}

// Transfers take a nanosecond a byte, and touch no memory.
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char /*value*/, size_t bytes, CUstream stream) {
  return TransferCall(__func__, CUPTI_ACTIVITY_KIND_MEMSET, to, bytes, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* /*from*/, size_t bytes, CUstream stream) {
  return TransferCall(__func__, CUPTI_ACTIVITY_KIND_MEMCPY, to, bytes, stream);
}

}  // extern "C"
}  // namespace fake_cuda
