#include "cuda/diagnosis.h"

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "cuda/device.h"
#include "cuda/errors.h"
#include "cuda/own_calls.h"
#include "cuda/pc_sampler.h"

namespace warpline::cuda {
namespace {

using Outcome = Check::Outcome;

Check Judge(const std::string& subject, const absl::Status& status, const std::string& if_ok) {
  if (status.ok()) return {subject, Outcome::kPassed, if_ok};
  return {subject, Outcome::kFailed, absl::StrCat(status.message())};
}

// Only starting tells whether the counters are permitted and free.
absl::Status TrySampling(const Api& api, CUdevice gpu, uint32_t period) {
  CUcontext context = nullptr;
  WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api, cuDevicePrimaryCtxRetain, &context, gpu));
  absl::Status status;
  {
    const OwnCalls own(api, context);
    const auto sampler = PcSampler::Enable(api, context, period);
    status = sampler.ok() ? (*sampler)->Start() : sampler.status();
    if (status.ok()) status = (*sampler)->Stop();
    if (sampler.ok()) (*sampler)->Disable().IgnoreError();
  }
  api.cuDevicePrimaryCtxRelease(gpu);
  return status;
}

Check CheckDcgm() {
  std::error_code error;
  for (auto entry = std::filesystem::directory_iterator("/proc", error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    std::string name;
    std::ifstream(entry->path() / "comm") >> name;
    if (name == "nv-hostengine" || name == "dcgm-exporter") {
      return {"DCGM", Outcome::kSkipped,
              name +
                  " is running. It matters only if the counters are in use, and then `dcgmi "
                  "profile --pause` frees them."};
    }
  }
  return {"DCGM", Outcome::kPassed, "not seen running"};
}

}  // namespace

std::vector<Check> Diagnose() {
  const absl::StatusOr<Api> driver = LoadDriver();
  int gpus = 0;
  absl::Status status = driver.status();
  if (status.ok()) status = WARPLINE_CALL(*driver, cuInit, 0);
  if (status.ok()) status = WARPLINE_CALL(*driver, cuDeviceGetCount, &gpus);
  std::vector<Check> checks{
      Judge("driver", status,
            driver.ok() ? "for CUDA " + DriverVersionText(driver->driver_version) : "")};
  if (!status.ok()) {
    checks.push_back({"CUPTI", Outcome::kSkipped, "needs a driver and a GPU"});
    return checks;
  }

  const absl::StatusOr<Api> api = LoadCudaApi();
  checks.push_back(Judge(
      "CUPTI", api.status(),
      api.ok() ? absl::StrCat(CuptiVersionText(api->cupti_version), " at ", api->cupti_path) : ""));
  for (CUdevice gpu = 0; gpu < gpus; ++gpu) {
    const recording::Device device = DescribeDevice(*driver, gpu);
    checks.push_back(
        {absl::StrCat("GPU ", gpu), Outcome::kPassed,
         absl::StrCat(device.name, ", sm_", device.sm_version, ", ", device.sm_count, " SMs")});
    if (!api.ok()) continue;
    checks.push_back(Judge(absl::StrCat("sampling GPU ", gpu),
                           TrySampling(*api, gpu, DefaultPeriod(device)),
                           "the counters are permitted and free"));
  }
  checks.push_back(CheckDcgm());
  return checks;
}

}  // namespace warpline::cuda
