#include "cuda/calls.h"

#include <span>
#include <utility>

namespace warpline::cuda {
namespace {

// The first prefix that matches decides.
constexpr std::pair<std::string_view, CallKind> kCallPrefixes[] = {
    {"cuLaunchKernelEx", CallKind::kLaunchEx},
    {"cuLaunchKernel", CallKind::kLaunch},
    {"cuLaunchCooperativeKernelMultiDevice", CallKind::kPeerAccess},
    {"cuLaunchCooperativeKernel", CallKind::kLaunchCooperative},
    {"cuLaunch", CallKind::kGated},
    {"cuGraphLaunch", CallKind::kGraphLaunch},
    {"cuGraphAddKernelNode", CallKind::kGraphAddNode},
    {"cuGraphAddNode", CallKind::kGraphAddNode},
    {"cuGraphInstantiate", CallKind::kGraphInstantiate},
    {"cuGraphConditionalHandleCreate", CallKind::kConditionalHandle},
    {"cuGraphExecGet", CallKind::kIgnored},
    {"cuGraphExec", CallKind::kGraphEdit},
    {"cuGraphNodeSetEnabled", CallKind::kGraphEdit},
    {"cuGraphUpload", CallKind::kGraphEdit},
    {"cuStreamBeginCapture", CallKind::kBeginCapture},
    {"cuStreamEndCapture", CallKind::kEndCapture},
    {"cuStreamDestroy", CallKind::kStreamDestroy},
    {"cuLibraryLoadData", CallKind::kLibraryLoad},
    {"cuLibraryGetKernel", CallKind::kGated},
    {"cuLibraryGet", CallKind::kMayLoadCode},
    {"cuKernelGetName", CallKind::kIgnored},
    {"cuKernel", CallKind::kMayLoadCode},
    {"cuOccupancy", CallKind::kMayLoadCode},
    {"cuModuleLoadData", CallKind::kModuleLoad},
    {"cuModuleLoadFatBinary", CallKind::kModuleLoad},
    {"cuModuleUnload", CallKind::kModuleUnload},
    {"cuLibraryUnload", CallKind::kModuleUnload},
    {"cuCtxCreate", CallKind::kContextCreate},
    {"cuDevicePrimaryCtxRetain", CallKind::kPrimaryContextRetain},
    {"cuCtxDestroy", CallKind::kContextDestroy},
    {"cuCtxDetach", CallKind::kContextDestroy},
    {"cuDevicePrimaryCtxRelease", CallKind::kPrimaryContextRelease},
    {"cuDevicePrimaryCtxReset", CallKind::kPrimaryContextReset},
    {"cuCtxEnablePeerAccess", CallKind::kPeerAccess},
    {"cuIpcOpenMemHandle", CallKind::kPeerAccess},
    {"cuMemImportFromShareableHandle", CallKind::kPeerAccess},
    {"cuMulticastCreate", CallKind::kPeerAccess},
    {"cuProfilerStart", CallKind::kProfilerStart},
    {"cuProfilerStop", CallKind::kProfilerStop},
    {"cuMemAlloc_v2", CallKind::kAllocate},
    {"cuMemAllocAsync", CallKind::kAllocate},
    {"cuMemAllocFromPoolAsync", CallKind::kAllocate},
    {"cuMemCreate", CallKind::kAllocate},
    {"cuMemMapArray", CallKind::kGated},
    {"cuMemMap", CallKind::kAllocate},
    {"cuMemFree", CallKind::kFree},
    {"cuMemUnmap", CallKind::kFree},
    {"cuMemRelease", CallKind::kFree},
    {"cuMemSetAccess", CallKind::kFree},
    {"cuMemPoolTrim", CallKind::kFree},
    {"cuMemPoolDestroy", CallKind::kFree},
    {"cuMemPoolSetAccess", CallKind::kFree},
    {"cuDeviceGraphMemTrim", CallKind::kFree},
    {"cuIpcCloseMemHandle", CallKind::kFree},
    {"cuGraphicsUnmap", CallKind::kFree},
    {"cuGraphicsUnregister", CallKind::kFree},
    {"cuDestroyExternalMemory", CallKind::kFree},
    // What submits work, or may load code or take memory and do so on the way.
    {"cuMemGet", CallKind::kIgnored},
    {"cuMem", CallKind::kGated},
    {"cuEventRecord", CallKind::kGated},
    {"cuStreamCreate", CallKind::kGated},
    {"cuStreamWait", CallKind::kGated},
    {"cuStreamWrite", CallKind::kGated},
    {"cuStreamBatch", CallKind::kGated},
    {"cuStreamAddCallback", CallKind::kGated},
    {"cuSignalExternal", CallKind::kGated},
    {"cuWaitExternal", CallKind::kGated},
    {"cuCtxSetLimit", CallKind::kGated},
    {"cuModule", CallKind::kGated},
    {"cuLibrary", CallKind::kGated},
    {"cuFuncGetName", CallKind::kIgnored},
    {"cuFunc", CallKind::kGated},
};

}  // namespace

CallType ClassifyCall(std::string_view name) {
  for (const auto& [prefix, kind] : kCallPrefixes) {
    if (name.starts_with(prefix)) return {kind, name.ends_with("_ptsz")};
  }
  return {};
}

void DecodeLaunch(CallType type, const void* arguments, Launch& launch) {
  if (type.kind != CallKind::kLaunchEx) {
    // The arguments of cuLaunchKernel begin as those of a cooperative launch.
    const auto& call = *static_cast<const cuLaunchCooperativeKernel_params*>(arguments);
    void** const extra = type.kind == CallKind::kLaunch
                             ? static_cast<const cuLaunchKernel_params*>(arguments)->extra
                             : nullptr;
    launch = {call.f, ExplicitStream(type, call.hStream), ShapeOf(call), false, call.kernelParams,
              extra};
    return;
  }
  const auto& call = *static_cast<const cuLaunchKernelEx_params*>(arguments);
  if (call.config == nullptr) {
    launch = {};
    return;
  }
  launch = {call.f,
            ExplicitStream(type, call.config->hStream),
            ShapeOf(*call.config),
            false,
            call.kernelParams,
            call.extra};
  if (call.config->attrs == nullptr) return;
  for (const CUlaunchAttribute& attribute : std::span(call.config->attrs, call.config->numAttrs)) {
    launch.programmatic |= attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                           attribute.value.programmaticStreamSerializationAllowed != 0;
  }
}

}  // namespace warpline::cuda
