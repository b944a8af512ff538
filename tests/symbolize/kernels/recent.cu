// Instructions that only some architectures have, and rare ones. It is compiled, never run.

#if defined(__CUDA_ARCH_FEAT_SM100_ALL) || defined(__CUDA_ARCH_FEAT_SM103_ALL) || \
    defined(__CUDA_ARCH_FEAT_SM110_ALL)
#define HAS_TENSOR_MEMORY
#endif

extern "C" __global__ void queries(unsigned* n, unsigned long long texture,
                                   unsigned long long surface) {
  asm volatile("txq.width.b32 %0, [%1];" : "=r"(n[0]) : "l"(texture));
  asm volatile("suq.width.b32 %0, [%1];" : "=r"(n[1]) : "l"(surface));
  asm volatile("sured.b.add.1d.u32.trap [%0, {%1}], %1;" ::"l"(surface), "r"(n[2]));
  asm volatile("pmevent 1;");
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void remote(unsigned* n, unsigned shared, unsigned barrier) {
  asm volatile(
      "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 "
      "[%0], %1, [%2];" ::"r"(shared),
      "r"(n[threadIdx.x]), "r"(barrier));
  asm("{max.f16x2 %0, %0, %1; max.f16x2 %0, %0, %2;}"
      : "+r"(n[threadIdx.x])
      : "r"(n[1]), "r"(n[2]));
}

extern "C" __global__ void multicast(unsigned* n, float* f) {
  asm volatile("multimem.ld_reduce.global.add.u32 %0, [%1];" : "=r"(n[0]) : "l"(n + threadIdx.x));
  asm volatile("multimem.ld_reduce.global.add.f32 %0, [%1];" : "=f"(f[0]) : "l"(f + threadIdx.x));
}
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
extern "C" __global__ void warpgroup_bits(int* n, unsigned long long a, unsigned long long b) {
  asm volatile(
      "wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k256.s32.b1.b1.and.popc {%0,%1,%2,%3}, %4, %5, 1;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
      : "+r"(n[0]), "+r"(n[1]), "+r"(n[2]), "+r"(n[3])
      : "l"(a), "l"(b));
}
#endif

#if __CUDA_ARCH__ >= 1000
extern "C" __global__ void pairs(unsigned long long* p) {
  p += 4 * threadIdx.x;
  asm("add.rn.f32x2 %0, %0, %1;" : "+l"(p[0]) : "l"(p[3]));
  asm("mul.rn.f32x2 %0, %0, %1;" : "+l"(p[1]) : "l"(p[3]));
  asm("fma.rn.f32x2 %0, %0, %1, %1;" : "+l"(p[2]) : "l"(p[3]));
}

extern "C" __global__ void mixed(float* f, const short* h, float u, short v) {
  asm("add.rn.f32.f16 %0, %1, %0;" : "+f"(f[threadIdx.x]) : "h"(h[threadIdx.x]));
  asm("fma.rn.f32.bf16 %0, %1, %1, %0;" : "+f"(f[threadIdx.x + 32]) : "h"(h[threadIdx.x]));
  asm("{add.rn.f32.f16 %0, %1, %0; fma.rn.f32.f16 %0, %1, %1, %0;}" : "+f"(u) : "h"(v));
  f[int(u)] = 0;
}

extern "C" __global__ void release(unsigned* n, unsigned value) {
  asm volatile(
      "st.async.release.gpu.global.u32 [%0], %1;"
      "red.async.release.gpu.global.add.u32 [%0], %1;" ::"l"(n),
      "r"(value));
}

extern "C" __global__ void clear(unsigned shared) {
  asm volatile("st.bulk.weak.shared::cta [%0], 256, 0;" ::"r"(shared));
}
#endif

#ifdef HAS_TENSOR_MEMORY
// `scales` is empty, or the addresses of the scale factors.
#define PRODUCT(kind, first, scales)                                                      \
  asm volatile("tcgen05.mma.cta_group::1.kind::" kind " [%0], " first ", %2, %3, " scales \
               "1;" ::"r"(memory),                                                        \
               "l"(a), "l"(b), "r"(shape), "r"(other))
#define PRODUCT_KERNEL(name, kind, scales)                                                     \
  extern "C" __global__ void name(unsigned memory, unsigned long long a, unsigned long long b, \
                                  unsigned shape, unsigned other) {                            \
    PRODUCT(kind, "%1", scales);                                                               \
    PRODUCT(kind, "[%4]", scales);                                                             \
  }
PRODUCT_KERNEL(product_f16, "f16", "")
PRODUCT_KERNEL(product_tf32, "tf32", "")
PRODUCT_KERNEL(product_f8, "f8f6f4", "")
PRODUCT_KERNEL(product_scaled_f8, "mxf8f6f4.block_scale.scale_vec::1X", "[%4], [%4], ")
PRODUCT_KERNEL(product_scaled_f4, "mxf4.block_scale.scale_vec::2X", "[%4], [%4], ")
PRODUCT_KERNEL(product_scaled_nvf4, "mxf4nvf4.block_scale.scale_vec::4X", "[%4], [%4], ")
#ifndef __CUDA_ARCH_FEAT_SM103_ALL
PRODUCT_KERNEL(product_i8, "i8", "")
#endif

// The whole life of a product: it fills tensor memory, multiplies, waits and reads the result.
extern "C" __global__ void tensor_memory(unsigned* n, unsigned long long a, unsigned long long b,
                                         unsigned shape, unsigned other) {
  __shared__ unsigned allocated;
  __shared__ unsigned long long done;
  const unsigned barrier = __cvta_generic_to_shared(&done);
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier));
  asm volatile(
      "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;"
      "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" ::"r"(
          unsigned(__cvta_generic_to_shared(&allocated)))
      : "memory");
  __syncthreads();
  const unsigned memory = allocated;
  asm volatile(
      "tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};"
      "tcgen05.wait::st.sync.aligned; tcgen05.fence::before_thread_sync;" ::"r"(memory),
      "r"(n[threadIdx.x]));
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile(
        "tcgen05.cp.cta_group::1.128x256b [%0], %1;"
        "tcgen05.shift.cta_group::1.down [%0];" ::"r"(memory),
        "l"(a));
    PRODUCT("f16", "%1", "");
    asm volatile(
        "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(
            barrier));
  }
  asm volatile(
      "{.reg .pred ready; again: mbarrier.try_wait.parity.shared::cta.b64 ready, [%0], 0;"
      "@!ready bra again;} tcgen05.fence::after_thread_sync;" ::"r"(barrier));
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;"
               : "=r"(n[threadIdx.x])
               : "r"(memory));
  asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;" ::"r"(memory));
}
#endif

#if defined(__CUDA_ARCH_FEAT_SM120_ALL) || defined(__CUDA_ARCH_FEAT_SM121_ALL)
#define SCALED_PRODUCT(shape_and_kind, types)                                        \
  asm("mma.sync.aligned." shape_and_kind ".row.col.block_scale." types               \
      " {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%5,%5}, {%0,%1,%2,%3}, %6, {0,0}, %6, {0,0};" \
      : "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3])                               \
      : "r"(n[0]), "r"(n[1]), "r"(n[2]))
extern "C" __global__ void scaled(float* f, const unsigned* n) {
  SCALED_PRODUCT("m16n8k64.kind::mxf4", "scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0");
  SCALED_PRODUCT("m16n8k32.kind::mxf8f6f4", "scale_vec::1X.f32.e4m3.e4m3.f32.ue8m0");
}
#endif
