// What a CUDA program does, in few words, through the driver's API. A call that fails throws.

#ifndef WARPLINE_TESTS_SAMPLING_FAKE_APP_H_
#define WARPLINE_TESTS_SAMPLING_FAKE_APP_H_

#include <cuda.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace fake_cuda {

// Throws unless the call succeeded.
void Must(CUresult result);

// A cubin or a fat binary that the build has made, by its file's name.
std::string ReadImage(const std::string& name);

// Cubins with the kernels of kernels.cu.
const std::string& CubinWithLines();
const std::string& CubinWithoutLines();
const std::string& CubinWithCallees();  // Built with -G.

// Has warpline take the fake for CUPTI, unless the environment names one, and keeps it from
// taking this host's settings for the fake driver's.
void UseAsCupti();

struct Launches {
  int times = 1;
  unsigned blocks = 1;
  CUstream stream = nullptr;
  std::array<uint64_t, 2> arguments{0x7e00'0000'0000, 0x7e10'0000'0000};  // Nothing is there.
};

// A GPU's primary context with one module. Making one, and each use, makes that context current.
class App {
 public:
  explicit App(CUdevice gpu = 0, const std::string& cubin = CubinWithLines());

  CUcontext context() const { return context_; }
  CUmodule module() const { return module_; }
  void Load(const std::string& cubin);

  CUfunction Function(const std::string& kernel) const;
  CUstream NewStream(unsigned flags = CU_STREAM_NON_BLOCKING) const;
  // Device memory that holds `values`.
  CUdeviceptr Upload(const std::vector<int32_t>& values) const;

  void Launch(CUfunction function, const Launches& launches = {}) const;
  void Launch(const std::string& kernel, const Launches& launches = {}) const;
  CUgraph Capture(const std::vector<std::string>& kernels, unsigned blocks = 1) const;
  CUgraphExec Instantiate(CUgraph graph, unsigned flags = 0) const;
  void Launch(CUgraphExec graph, const Launches& launches = {}) const;
  void Synchronize() const;

 private:
  void MakeCurrent() const;

  CUcontext context_ = nullptr;
  CUmodule module_ = nullptr;
};

}  // namespace fake_cuda

#endif  // WARPLINE_TESTS_SAMPLING_FAKE_APP_H_
