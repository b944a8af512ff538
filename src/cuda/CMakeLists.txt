warpline_part(cuda
  SOURCES api.cc attach.cc call_watch.cc calls.cc code_image.cc counting_guard.cc device.cc
    diagnosis.cc dispatch_table.cc errors.cc program_hold.cc
    gpu_claim.cc idle_probe.cc nvtx.cc own_calls.cc pc_sampler.cc permission.cc pm_metrics.cc pm_sampler.cc
    sass_counter.cc subscription.cc
  USES warpline_base warpline_kernel_image warpline_recording warpline_cuda_headers absl::cord
    absl::statusor absl::strings)
