#include "attribution/source/user_code.h"

#include <gtest/gtest.h>

namespace warpline::attribution {
namespace {

TEST(UserCode, IsNotTheToolkitsTheSystemsOrAPackages) {
  for (const char* path : {
           "/usr/local/cuda-13.0/targets/x86_64-linux/include/cccl/cub/block/block_reduce.cuh",
           "/usr/local/cuda/include/cuda_fp16.hpp",
           "/usr/include/c++/12/cmath",
           "/apps/cuda/12.9/include/sm_30_intrinsics.hpp",
           "/apps/toolkit/include/crt/math_functions.hpp",
           "/home/ana/env/lib/python3.12/site-packages/triton/language/standard.py",
           "/home/an\xe9/build/_deps/cutlass-src/include/cute/tensor.hpp",
       }) {
    EXPECT_FALSE(IsUserCode(path)) << path;
  }
}

TEST(UserCode, IsEverythingElse) {
  for (const char* path : {
           "/home/ana/cuda/solver.cu",
           "/home/ana/solver/include/cuda/stencil.cuh",
           "/usr/src/app/kernel.cu",
           "/usr/local/cuda/samples/transpose.cu",
           "/tmp/torchinductor_ana/ab/cab3.py",
           "default_program",
       }) {
    EXPECT_TRUE(IsUserCode(path)) << path;
  }
}

TEST(UserCode, APackageIsTheFirstNameInItsFolder) {
  EXPECT_EQ(PackageOf("/v\xe9nv/site-packages/vllm/ops/a.py"), "/v\xe9nv/site-packages/vllm");
  EXPECT_EQ(PackageOf("/usr/lib/python3/dist-packages/a.py"),
            "/usr/lib/python3/dist-packages/a.py");
}

TEST(UserCode, CompilersAndToolkitsAreNoPackages) {
  for (const char* path : {
           "/home/ana/model.py",
           "/venv/site-packages/triton/language/standard.py",
           "/venv/site-packages/nvidia/cu13/include/cuda_fp16.hpp",
           "/venv/site-packages/torch/include/c10/util/Half.h",
           "/venv/site-packages/warp/native/vec.h",
           "/venv/site-packages/fast/data/cutlass/include/cute/tensor.hpp",
           "/venv/site-packages/fast/data/include/cub/cub.cuh",
       }) {
    EXPECT_EQ(PackageOf(path), "") << path;
  }
}

}  // namespace
}  // namespace warpline::attribution
