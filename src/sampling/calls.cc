#include "sampling/calls.h"

#include <span>
#include <utility>

namespace warpline::sampling {
namespace {

// The first prefix that matches decides.
constexpr std::pair<std::string_view, CallKind> kCallPrefixes[] = {
    {"cuLaunchKernelEx", CallKind::kLaunchEx},
    {"cuLaunchKernel", CallKind::kLaunch},
    {"cuLaunchCooperativeKernelMultiDevice", CallKind::kPeerAccess},
    {"cuLaunchCooperativeKernel", CallKind::kLaunch},
    {"cuLaunch", CallKind::kGated},
    {"cuGraphLaunch", CallKind::kGraphLaunch},
    {"cuGraphInstantiate", CallKind::kGraphInstantiate},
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
    {"cuDevicePrimaryCtxRetain", CallKind::kContextCreate},
    {"cuCtxDestroy", CallKind::kContextDestroy},
    {"cuCtxDetach", CallKind::kContextDestroy},
    {"cuDevicePrimaryCtxRelease", CallKind::kPrimaryContextDrop},
    {"cuDevicePrimaryCtxReset", CallKind::kPrimaryContextDrop},
    {"cuCtxEnablePeerAccess", CallKind::kPeerAccess},
    {"cuIpcOpenMemHandle", CallKind::kPeerAccess},
    {"cuMemImportFromShareableHandle", CallKind::kPeerAccess},
    {"cuMulticastCreate", CallKind::kPeerAccess},
    {"cuProfilerStart", CallKind::kProfilerStart},
    {"cuProfilerStop", CallKind::kProfilerStop},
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

Launch DecodeLaunch(CallType type, const void* arguments) {
  if (type.kind == CallKind::kLaunch) {
    // The arguments of cuLaunchKernel begin as those of a cooperative launch.
    const auto& call = *static_cast<const cuLaunchCooperativeKernel_params*>(arguments);
    return {call.f, ExplicitStream(type, call.hStream), ShapeOf(call)};
  }
  const auto& call = *static_cast<const cuLaunchKernelEx_params*>(arguments);
  if (call.config == nullptr) return {};
  Launch launch{call.f, ExplicitStream(type, call.config->hStream), ShapeOf(*call.config)};
  if (call.config->attrs == nullptr) return launch;
  for (const CUlaunchAttribute& attribute : std::span(call.config->attrs, call.config->numAttrs)) {
    launch.programmatic |= attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                           attribute.value.programmaticStreamSerializationAllowed != 0;
  }
  return launch;
}

}  // namespace warpline::sampling
