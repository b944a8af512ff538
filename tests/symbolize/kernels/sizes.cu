// One instruction in each kernel, whose name gives its size. They are compiled, never run.

#include <cstdint>

template <typename T>
__device__ void Copy(T* values) {
  values[threadIdx.x] = values[threadIdx.x + 1024];
}
extern "C" __global__ void bytes_1(int8_t* values) { Copy(values); }
extern "C" __global__ void bytes_2(uint16_t* values) { Copy(values); }
extern "C" __global__ void bytes_4(float* values) { Copy(values); }
extern "C" __global__ void bytes_8(double* values) { Copy(values); }
extern "C" __global__ void bytes_16(float4* values) { Copy(values); }

#define PRODUCT(name, instruction)                                              \
  extern "C" __global__ void name(uint32_t* n, uint64_t a, uint64_t b) {        \
    asm volatile(instruction                                                    \
                 : "+r"(n[0]), "+r"(n[1]), "+r"(n[2]), "+r"(n[3])               \
                 : "r"(n[4]), "r"(n[5]), "r"(n[6]), "r"(n[7]), "l"(a), "l"(b)); \
  }
#define SUMS "{%0,%1,%2,%3}"
#define NARROW(shape, types) \
  "mma.sync.aligned." shape ".row.col." types SUMS ",{%4,%5},{%6}," SUMS ";"
#define WIDE(shape, types) \
  "mma.sync.aligned." shape ".row.col." types SUMS ",{%4,%5,%6,%7},{%4,%5}," SUMS ";"
#define GROUP(rest) "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned." rest

PRODUCT(m16n8k8_f16, NARROW("m16n8k8", "f32.f16.f16.f32"))
PRODUCT(m16n8k16_f16, WIDE("m16n8k16", "f32.f16.f16.f32"))
PRODUCT(m16n8k16_bf16, WIDE("m16n8k16", "f32.bf16.bf16.f32"))
PRODUCT(m16n8k4_tf32, NARROW("m16n8k4", "f32.tf32.tf32.f32"))
PRODUCT(m16n8k8_tf32, WIDE("m16n8k8", "f32.tf32.tf32.f32"))
PRODUCT(m16n8k16_s8, NARROW("m16n8k16", "s32.s8.s8.s32"))
PRODUCT(m16n8k32_s8, WIDE("m16n8k32", "s32.s8.s8.s32"))
PRODUCT(m64n8k16_f16, GROUP("m64n8k16.f32.f16.f16" SUMS ",%8,%9,1,1,1,0,0;"))
PRODUCT(m64n16k16_f16, GROUP("m64n16k16.f16.f16.f16" SUMS ",%8,%9,1,1,1,0,0;"))
PRODUCT(m64n8k8_tf32, GROUP("m64n8k8.f32.tf32.tf32" SUMS ",%8,%9,1,1,1;"))
PRODUCT(m64n8k32_e4m3, GROUP("m64n8k32.f32.e4m3.e4m3" SUMS ",%8,%9,1,1,1;"))
