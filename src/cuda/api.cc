#include "cuda/api.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "cuda/errors.h"

// Two steps, so that cuda.h's macros apply to the name.
#define WARPLINE_QUOTE(name) #name
#define WARPLINE_RESOLVE(name) Resolve(library, WARPLINE_QUOTE(name), api.name, missing);

namespace warpline::cuda {
namespace {

constexpr uint32_t kCuptiOfCuda128 = 26;

template <typename Signature>
void Resolve(void* library, const char* name, Function<Signature>& function, std::string& missing) {
  function = {name, reinterpret_cast<Signature*>(dlsym(library, name))};
  if (function.pointer == nullptr) missing = name;
}

// The paths of the loaded libraries whose file names begin with `prefix`.
std::vector<std::filesystem::path> LoadedLibraries(std::string_view prefix) {
  std::vector<std::filesystem::path> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* all) {
        static_cast<decltype(paths)*>(all)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  std::erase_if(paths,
                [&](const auto& path) { return !path.filename().string().starts_with(prefix); });
  return paths;
}

// In the wheel, this code is in PACKAGES/warpline/bin or PACKAGES/warpline/lib. Returns PACKAGES.
std::filesystem::path FolderOfPythonPackages() {
  Dl_info own{};
  dladdr(&kCuptiOfCuda128, &own);
  return std::filesystem::path(own.dli_fname).parent_path() / "../..";
}

std::vector<std::filesystem::path> CuptiCandidates(uint32_t driver_version) {
  if (const char* chosen = std::getenv(kCuptiVariable)) return {chosen};
  // Two copies of CUPTI in one process fight over the driver.
  if (auto loaded = LoadedLibraries("libcupti"); !loaded.empty()) return loaded;

  std::vector<std::filesystem::path> folders;
  for (const auto& runtime : LoadedLibraries("libcudart")) {
    // A toolkit, or the two layouts of NVIDIA's Python packages.
    folders.push_back(runtime.parent_path());
    folders.push_back(runtime.parent_path() / "../../cuda_cupti/lib");
  }
  for (const char* package : {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib"}) {
    folders.push_back(FolderOfPythonPackages() / package);
  }
  folders.emplace_back();  // The loader's own search.
  for (const char* root : std::initializer_list<const char*>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    if (root == nullptr) continue;
    folders.push_back(std::filesystem::path(root) / "lib64");
    folders.push_back(std::filesystem::path(root) / "extras/CUPTI/lib64");
  }
  std::vector<std::filesystem::path> candidates;
  const uint32_t major = driver_version / 1000;
  for (const std::string& suffix :
       {absl::StrCat(".", major), absl::StrCat(".", major - 1), std::string()}) {
    for (const auto& folder : folders) candidates.push_back(folder / ("libcupti.so" + suffix));
  }
  return candidates;
}

absl::Status LoadCupti(Api& api) {
  void* library = nullptr;
  for (const auto& candidate : CuptiCandidates(api.driver_version)) {
    library = dlopen(candidate.c_str(), RTLD_NOW | RTLD_NODELETE);
    if (library != nullptr) break;
  }
  if (library == nullptr) {
    return Error(
        "no_cupti",
        absl::StrCat(
            "CUPTI (libcupti.so) was not found. It comes with the CUDA "
            "toolkit; set ",
            kCuptiVariable,
            " to the library's path. For the Python package, `pip install nvidia-cuda-cupti",
            api.driver_version < 13000 ? "-cu12" : "", "` provides it."));
  }
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) api.cupti_path = map->l_name;
  api.cupti_library = library;

  std::string missing;
  WARPLINE_PM_SAMPLING_FUNCTIONS(WARPLINE_RESOLVE)
  api.missing_for_pm_sampling = std::exchange(missing, {});
  WARPLINE_CUPTI_FUNCTIONS(WARPLINE_RESOLVE)
  if (api.cuptiGetVersion.pointer != nullptr && api.cuptiGetResultString.pointer != nullptr) {
    WARPLINE_RETURN_IF_ERROR(WARPLINE_CALL(api, cuptiGetVersion, &api.cupti_version));
  }
  if (!missing.empty() || api.cupti_version < kCuptiOfCuda128) {
    return Error("cupti_too_old",
                 absl::StrCat(api.cupti_path, " is CUPTI ", CuptiVersionText(api.cupti_version),
                              missing.empty() ? "" : ", which lacks ", missing,
                              ". warpline needs that of CUDA 12.8 or later; set ", kCuptiVariable,
                              " to the path of one."));
  }
  return absl::OkStatus();
}

}  // namespace

void LogFailedCall(const char* name, CUresult result) {
  // The last three are how the driver tells a CUkernel from a CUfunction, and counts parameters.
  const std::string_view call = name;
  if (!LogIsOn() || result == CUDA_ERROR_NOT_READY || call == "cuKernelGetFunction" ||
      call == "cuFuncGetName" || call == "cuFuncGetParamInfo") {
    return;
  }
  Log(name, absl::StrCat("failed with CUresult ", result));
}

void LogFailedCall(const char* name, CUptiResult result) {
  // These mark the end of a buffer of records, and the gaps among the numbers of calls.
  if (!LogIsOn() || result == CUPTI_ERROR_MAX_LIMIT_REACHED ||
      (result == CUPTI_ERROR_INVALID_PARAMETER &&
       std::string_view(name) == "cuptiGetCallbackName")) {
    return;
  }
  Log(name, absl::StrCat("failed with CUptiResult ", result));
}

absl::StatusOr<Api> LoadDriver() {
  ConfigureLog();
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
  if (library == nullptr) {
    return Error("no_gpu",
                 "There is no NVIDIA driver (libcuda.so.1) on this machine. Profile on one with a "
                 "GPU; in a container, pass the GPU in (docker run --gpus all).");
  }
  Api api;
  std::string missing;
  WARPLINE_DRIVER_FUNCTIONS(WARPLINE_RESOLVE)
  int version = 0;
  if (api.cuDriverGetVersion.pointer != nullptr) api.cuDriverGetVersion(&version);
  api.driver_version = version;
  if (!missing.empty()) {
    return Error("driver_too_old",
                 absl::StrCat("The NVIDIA driver is for CUDA ", DriverVersionText(version),
                              " and lacks ", missing, ". Install one for CUDA 12.8 or later."));
  }
  return api;
}

absl::StatusOr<Api> LoadCudaApi() {
  absl::StatusOr<Api> api = LoadDriver();
  if (!api.ok()) return api;
  if (absl::Status status = LoadCupti(*api); !status.ok()) return status;
  return api;
}

std::string DriverVersionText(uint32_t version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

std::string CuptiVersionText(uint32_t version) {
  if (version < kCuptiOfCuda13) return absl::StrCat("API version ", version);
  return absl::StrCat(version / 10000, ".", version / 100 % 100, ".", version % 100);
}

}  // namespace warpline::cuda
