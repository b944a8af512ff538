// What the examples share: the command line, the calls to warpline, and arrays on the GPU.
//
//   EXAMPLE [FILE.wlp]     profiles itself, prints the results, and saves them to FILE.wlp
//   EXAMPLE --no-profile   only does its work, for `warpline run` or another profiler

#ifndef WARPLINE_EXAMPLES_EXAMPLE_H_
#define WARPLINE_EXAMPLES_EXAMPLE_H_

#include <cuda_runtime.h>
#include <warpline/warpline.h>

#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

namespace example {

inline constexpr int kNoGpuExitStatus = 77;  // What test runners take for "skipped".

[[noreturn]] inline void Fail(const std::string& message, int status = EXIT_FAILURE) {
  std::cerr << message << '\n';
  std::exit(status);
}

inline void Check(cudaError_t error) {
  if (error != cudaSuccess) Fail(std::string("CUDA failed: ") + cudaGetErrorString(error));
}

class Example {
 public:
  // Ends the program on wrong usage, or if there is no GPU.
  Example(int argc, char** argv) {
    const std::string argument = argc > 1 ? argv[1] : "";
    profiling_ = argument != "--no-profile";
    if (profiling_) path_ = argument;
    if (argc > 2 || path_[0] == '-') {
      Fail(std::string("Usage: ") + argv[0] + " [FILE.wlp | --no-profile]", 2);
    }
    int gpus = 0;
    if (const cudaError_t error = cudaGetDeviceCount(&gpus); error != cudaSuccess) {
      Fail(std::string("This example needs an NVIDIA GPU and its driver (CUDA says: ") +
               cudaGetErrorString(error) +
               ").\n`warpline report` reads its recording in examples/recorded/ without one.",
           kNoGpuExitStatus);
    }
  }

  void Run(const std::function<void()>& work) const {
    profiling_ ? Profile(work) : work();
    Check(cudaGetLastError());
  }

 private:
  void Profile(const std::function<void()>& work) const {
    auto profiler = warpline::Profiler::Start({});
    work();
    auto profile = profiler->Stop();

    profile->WriteHotspots(std::cout);  // Or why profiling failed, with the remedy.
    if (!profile) return;
    std::cout << '\n';
    profile->WriteListing(std::cout);
    if (path_.empty()) return;
    if (const warpline::Status saved = profile->Save(path_); !saved) Fail(saved.message);
  }

  bool profiling_;
  std::string path_;
};

// Values in the GPU's memory. It converts to the pointer that a kernel takes.
template <typename T>
class GpuArray {
 public:
  explicit GpuArray(size_t size) : size_(size) {
    Check(cudaMalloc(&data_, bytes()));
    Check(cudaMemset(data_, 0, bytes()));
  }
  explicit GpuArray(const std::vector<T>& values) : GpuArray(values.size()) {
    Check(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice));
  }
  GpuArray(const GpuArray&) = delete;
  GpuArray& operator=(const GpuArray&) = delete;
  ~GpuArray() { cudaFree(data_); }

  operator T*() const { return data_; }
  T* data() const { return data_; }
  size_t bytes() const { return size_ * sizeof(T); }

  std::vector<T> ToHost() const {
    std::vector<T> values(size_);
    Check(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t size_;
  T* data_ = nullptr;
};

}  // namespace example

#endif  // WARPLINE_EXAMPLES_EXAMPLE_H_
