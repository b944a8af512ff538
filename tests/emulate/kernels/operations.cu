// A kernel for each expression of operations.h, in which the threads that get another result than
// the expected one store to `wrong`.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "operations.h"

using operations::Bits;

#define PAIR(name, on_gpu, on_host)                                            \
  extern "C" __global__ void name(const operations::Case* cases, int* wrong) { \
    WARPLINE_INPUTS(cases[threadIdx.x]);                                       \
    if (Bits(on_gpu) != cases[threadIdx.x].expected) wrong[threadIdx.x] = 1;   \
  }
#define SAME(name, expression) PAIR(name, expression, expression)
WARPLINE_OPERATIONS(SAME, PAIR)
