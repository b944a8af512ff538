#include "tests/sampling/fake/app.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "tests/sampling/fake/fake_cuda.h"

namespace fake_cuda {

std::string ReadImage(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(WARPLINE_CUBINS "/" + name, std::ios::binary).rdbuf();
  if (!bytes) throw std::runtime_error(name + " has not been built");
  return bytes.str();
}

void Must(CUresult result) {
  if (result != CUDA_SUCCESS) throw std::runtime_error("CUDA error " + std::to_string(result));
}

const std::string& CubinWithLines() {
  static const std::string cubin = ReadImage("fake_lines.cubin");
  return cubin;
}

const std::string& CubinWithoutLines() {
  static const std::string cubin = ReadImage("fake_no_lines.cubin");
  return cubin;
}

const std::string& CubinWithCallees() {
  static const std::string cubin = ReadImage("fake_callees.cubin");
  return cubin;
}

void UseAsCupti() {
  setenv("WARPLINE_CUPTI", LibraryPath().c_str(), 0);
  setenv("WARPLINE_PROCFS", "/nonexistent", 0);
}

App::App(CUdevice gpu, const std::string& cubin) {
  Must(cuInit(0));
  Must(cuDevicePrimaryCtxRetain(&context_, gpu));
  Load(cubin);
}

void App::MakeCurrent() const { Must(cuCtxSetCurrent(context_)); }

void App::Load(const std::string& cubin) {
  MakeCurrent();
  Must(cuModuleLoadData(&module_, cubin.data()));
}

CUfunction App::Function(const std::string& kernel) const {
  MakeCurrent();
  CUfunction function = nullptr;
  Must(cuModuleGetFunction(&function, module_, kernel.c_str()));
  return function;
}

CUstream App::NewStream(unsigned flags) const {
  MakeCurrent();
  CUstream stream = nullptr;
  Must(cuStreamCreate(&stream, flags));
  return stream;
}

CUdeviceptr App::Upload(const std::vector<int32_t>& values) const {
  MakeCurrent();
  CUdeviceptr address = 0;
  Must(cuMemAlloc(&address, values.size() * sizeof(int32_t)));
  Write(address, values);
  return address;
}

void App::Launch(CUfunction function, const Launches& launches) const {
  MakeCurrent();
  std::array<uint64_t, 2> values = launches.arguments;
  std::array<void*, 2> pointers{values.data(), values.data() + 1};
  for (int i = 0; i < launches.times; ++i) {
    Must(cuLaunchKernel(function, launches.blocks, 1, 1, 128, 1, 1, 0, launches.stream,
                        pointers.data(), nullptr));
  }
}

void App::Launch(const std::string& kernel, const Launches& launches) const {
  Launch(Function(kernel), launches);
}

CUgraph App::Capture(const std::vector<std::string>& kernels, unsigned blocks) const {
  CUstream stream = NewStream();
  Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (const std::string& kernel : kernels) Launch(kernel, {.blocks = blocks, .stream = stream});
  CUgraph graph = nullptr;
  Must(cuStreamEndCapture(stream, &graph));
  return graph;
}

CUgraphExec App::Instantiate(CUgraph graph, unsigned flags) const {
  MakeCurrent();
  CUgraphExec executable = nullptr;
  Must(cuGraphInstantiateWithFlags(&executable, graph, flags));
  return executable;
}

void App::Launch(CUgraphExec graph, const Launches& launches) const {
  MakeCurrent();
  for (int i = 0; i < launches.times; ++i) Must(cuGraphLaunch(graph, launches.stream));
}

void App::Synchronize() const {
  MakeCurrent();
  Must(cuCtxSynchronize());
}

}  // namespace fake_cuda
