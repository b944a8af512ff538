// Programs that call cuBLAS, whose kernels have no line tables.

#include <cublas_v2.h>
#include <cuda_fp16.h>

#include <vector>

#include "support.h"
#include "waits.h"

__global__ void FillRandomly(__half* values, uint32_t seed) {
  values[ThreadIndex()] =
      static_cast<float>(Scramble(ThreadIndex() + seed, 3) >> 8) / (1 << 23) - 1;
}

namespace {

class Product {
 public:
  explicit Product(int size) : size_(size), matrices_(Allocate<__half>(3 * cells())) {
    CHECK(cublasCreate(&cublas_));
  }

  int cells() const { return size_ * size_; }
  __half* factors() const { return matrices_; }

  void Fill(uint32_t seed) const {
    FillRandomly<<<2 * cells() / kBlock, kBlock>>>(matrices_, seed);
  }

  void Multiply() const {
    const float one = 1, zero = 0;
    CHECK(cublasGemmEx(cublas_, CUBLAS_OP_T, CUBLAS_OP_N, size_, size_, size_, &one, matrices_,
                       CUDA_R_16F, size_, matrices_ + cells(), CUDA_R_16F, size_, &zero,
                       matrices_ + 2 * cells(), CUDA_R_16F, size_, CUBLAS_COMPUTE_32F,
                       CUBLAS_GEMM_DEFAULT));
  }

 private:
  int size_;
  __half* matrices_;
  cublasHandle_t cublas_;
};

}  // namespace

// `number` products, heavy enough to make the GPU lower its clock.
SCENARIO(products) {
  const Product product(8192);
  for (int i = 0; i < 4; ++i) product.Fill(i);
  product.Multiply();  // Loads the kernel.
  const uint64_t nanoseconds = GpuNanoseconds([&] {
    for (int i = 1; i < number; ++i) product.Multiply();
  });
  Say("product_ns", nanoseconds / (number - 1));
}

SCENARIO(waits_beside_cublas) {
  const Product product(512);
  product.Multiply();
  WaitInEveryWay();
}

// For `number` seconds. The copy has its own stream, so only the waits keep it from the kernels.
SCENARIO(synchronous_loop) {
  const Product product(2048);
  std::vector<__half> host(product.cells());
  const cudaStream_t stream = NewStream();
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(number);
  int rounds = 0;
  for (; std::chrono::steady_clock::now() < end; ++rounds) {
    product.Fill(rounds);
    Finish();
    CHECK(cudaMemcpyAsync(host.data(), product.factors(), host.size() * sizeof(__half),
                          cudaMemcpyDefault, stream));
    Finish();
    product.Multiply();
    Finish();
  }
  Say("rounds", rounds);
}
