// The driver's calls for devices and contexts.

#include <cudaProfiler.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tests/sampling/fake/queue.h"
#include "tests/sampling/fake/tools.h"

namespace fake_cuda {
namespace {

void Inject() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (library == nullptr) return;
  if (void* initialize = dlsym(library, "InitializeInjection")) {
    reinterpret_cast<int (*)()>(initialize)();
  }
}

void BringToLife(CUctx_st& context, CUdevice gpu) {
  context.gpu = gpu;
  context.id = ++TheWorld().last_id;
  AddStream(&context, true);
  TheWorld().contexts.push_back(&context);
  RaiseResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &context);
}

CUresult Destroy(const Call& call, CUctx_st& context) {
  if (context.id == 0) return CUDA_SUCCESS;
  RaiseResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &context);
  if (std::erase_if(TheWorld().counted_contexts,
                    [&](const auto& entry) { return entry.second == &context; }) != 0) {
    Violate(Rule::kConfigOutlivesContext, "CUPTI will crash at exit, in its buffer for counting");
  }
  WaitUntil(call, [&] { return !Busy(&context); });
  UnloadModulesOf(&context);
  std::erase_if(TheWorld().allocations,
                [&](const auto& each) { return each.second.context == &context; });
  std::erase_if(TheWorld().pinned,
                [&](const auto& each) { return each.second.second == context.id; });
  std::erase(TheWorld().contexts, &context);
  context = {.gpu = context.gpu};
  return CUDA_SUCCESS;
}

CUresult Push(CUcontext context) {
  Thread& thread = ThisThread();
  if (context->id == 0) {
    Violate(Rule::kDeadHandle, "a context that is gone was made current");
    return CUDA_ERROR_INVALID_CONTEXT;
  }
  if (thread.depth == Thread::kDepth) return CUDA_ERROR_OUT_OF_MEMORY;
  thread.contexts[thread.depth++] = context;
  return CUDA_SUCCESS;
}

int Attribute(CUdevice_attribute which) {
  const Machine& machine = TheWorld().machine;
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, machine.sm_version / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, machine.sm_version % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, machine.sm_count},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'980'000},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 233472}};
  return values.contains(which) ? values.at(which) : 0;
}

// A call that only answers a question, or of which only the callbacks matter.
CUresult Plain(const char* name, FunctionRef<void(const Call&)> body) {
  return DriverCall(name, Needs::kNothing, {}, [&](const Call& call) {
    body(call);
    return CUDA_SUCCESS;
  });
}

}  // namespace

bool DestroyCountedContexts() {
  std::map<uint32_t, CUcontext> counted;
  {
    const Access access;
    counted = TheWorld().counted_contexts;
  }
  for (const auto& [gpu, context] : counted) {
    DriverCall("cuDevicePrimaryCtxReset_v2", Needs::kNothing, &gpu,
               [doomed = context](const Call& call) { return Destroy(call, *doomed); });
  }
  return !counted.empty();
}

extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  return DriverCall(__func__, Needs::kNothing, {}, [](const Call&) {
    if (!std::exchange(TheWorld().initialized, true)) Unlocked(Inject);
    return TheWorld().machine.gpus > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
  });
}

CUresult cuDriverGetVersion(int* version) {
  return Plain(__func__, [&](const Call&) { *version = TheWorld().machine.driver_version; });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  return Plain(__func__,
               [&](const Call&) { *name = Intern("CUDA_ERROR_" + std::to_string(error)); });
}

CUresult cuDeviceGetCount(int* count) {
  return Plain(__func__, [&](const Call&) { *count = TheWorld().machine.gpus; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice gpu) {
  return Plain(__func__, [&](const Call&) { std::snprintf(name, size, "Fake GPU %d", gpu); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*gpu*/) {
  return Plain(__func__, [&](const Call&) { *value = Attribute(which); });
}

CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice gpu) {
  return Plain(__func__, [&](const Call&) {
    // Each process has a machine of its own, so that tests can run side by side, unless the
    // environment gives the number of one to share.
    const char* shared = std::getenv("FAKE_CUDA_MACHINE");
    std::snprintf(id, size, "%x:%02x:00.0", shared != nullptr ? std::stoi(shared) : getpid(), gpu);
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice gpu, unsigned* flags, int* active) {
  return Plain(__func__, [&](const Call&) {
    *flags = 0;
    *active = TheWorld().primaries[gpu].id != 0 ? 1 : 0;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice gpu) {
  const cuDevicePrimaryCtxRetain_params arguments{context, gpu};
  return DriverCall(__func__, Needs::kNothing, &arguments, [&](const Call&) {
    if (gpu >= TheWorld().machine.gpus) return CUDA_ERROR_INVALID_DEVICE;
    CUctx_st& primary = TheWorld().primaries[gpu];
    ++primary.retains;
    if (primary.id == 0) BringToLife(primary, gpu);
    *context = &primary;
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice gpu) {
  return DriverCall(__func__, Needs::kNothing, &gpu, [&](const Call& call) {
    CUctx_st& primary = TheWorld().primaries[gpu];
    return --primary.retains == 0 ? Destroy(call, primary) : CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice gpu) {
  return DriverCall(__func__, Needs::kNothing, &gpu,
                    [&](const Call& call) { return Destroy(call, TheWorld().primaries[gpu]); });
}

// The one version that all supported toolkits have.
CUresult cuCtxCreate_v4(CUcontext* context, CUctxCreateParams* options, unsigned /*flags*/,
                        CUdevice gpu) {
  return DriverCall(__func__, Needs::kNothing, {context, options}, [&](const Call&) {
    *context = &TheWorld().created.emplace_back();
    BringToLife(**context, gpu);
    return Push(*context);
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return DriverCall(__func__, Needs::kNothing, {context}, [&](const Call& call) {
    if (call.context == context) --ThisThread().depth;
    return Destroy(call, *context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return Plain(__func__, [&](const Call& call) { *context = call.context; });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return DriverCall(__func__, Needs::kNothing, {context}, [&](const Call& call) {
    if (call.context != nullptr) --ThisThread().depth;
    return context != nullptr ? Push(context) : CUDA_SUCCESS;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return DriverCall(__func__, Needs::kNothing, {context},
                    [&](const Call&) { return Push(context); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return DriverCall(__func__, Needs::kNothing, {context}, [&](const Call& call) {
    if (call.context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    *context = call.context;
    --ThisThread().depth;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetDevice(CUdevice* gpu) {
  return DriverCall(__func__, Needs::kContext, {gpu}, [&](const Call& call) {
    *gpu = call.context->gpu;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxSynchronize() {
  return DriverCall(__func__, Needs::kContext, {}, [](const Call& call) {
    const uint64_t start_ns = Now();
    WaitUntil(call, [&] { return !Busy(call.context); });
    TraceSync(call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE, nullptr, nullptr,
              start_ns);
    return call.context->fault;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext /*peer*/, unsigned /*flags*/) {
  return Plain(__func__, [](const Call&) {});
}

CUresult cuProfilerStart() {
  return Plain(__func__, [](const Call&) {});
}

CUresult cuProfilerStop() {
  return Plain(__func__, [](const Call&) {});
}

}  // extern "C"
}  // namespace fake_cuda
