// As many kinds of instruction as a few lines can bring out. It is compiled, never run.

extern "C" __global__ void textures(float* out, cudaTextureObject_t t, cudaSurfaceObject_t s) {
  const float x = out[threadIdx.x];
  out[0] = tex2D<float>(t, x, x) + tex1Dfetch<float>(t, threadIdx.x) +
           tex2Dgather<float4>(t, x, x).y + tex2DLod<float>(t, x, x, x) +
           tex2DGrad<float>(t, x, x, {x, 1}, {2, x}) + surf2Dread<float>(s, threadIdx.x, 1);
  surf2Dwrite(x, s, threadIdx.x, 2);
}

extern "C" __global__ void atomics(int* n, float* f, double* d, int** any) {
  __shared__ int shared[64];
  __shared__ float sums[64];
  const int i = threadIdx.x;
  n[1] = atomicAdd(n + i, i) + atomicCAS(n + i, 1, i) + atomicMax(shared + i, i) +
         atomicCAS(shared + i, 2, i) + atomicAdd(any[i], i) + atomicCAS(any[i], 3, i);
  atomicOr(n + i, i);
  atomicAdd(f + i, 1.f);
  atomicAdd(d + i, 1.);
  f[0] = atomicAdd(f + i, 2.f) + atomicAdd(sums + i, 1.f) + atomicAdd((float*)any[1], 1.f);
  __threadfence_system();
  *any[2] = *any[3];
}

extern "C" __global__ void warps(unsigned* n) {
  unsigned x = n[threadIdx.x];
  x += __shfl_xor_sync(~0u, x, 1) + __ballot_sync(~0u, x > 3) + __match_any_sync(~0u, x);
  x += __syncthreads_count(x) + __activemask() + clock() + clock64();
#if __CUDA_ARCH__ >= 800
  x += __reduce_add_sync(~0u, x) + __reduce_max_sync(~0u, x);
#endif
  __nanosleep(x);
  if (x == 7) __trap();
  n[0] = x;
}

extern "C" __global__ void integers(int* n, long long* w, int u) {
  const int a = n[threadIdx.x], b = n[1], c = n[2];
  n[0] = __popc(a) + __clz(b) + __brev(c) + __byte_perm(a, b, c) + __sad(a, b, c) + abs(a) +
         __dp4a(a, b, c) + __vabsdiffu4(a, b) + __vimax3_s32(a, b, c) + __viaddmax_s32(a, b, c) +
         __mulhi(a, b) + a / b + __funnelshift_l(a, b, c) + __mul24(a, b);
  n[3] = __popc(u) + __clz(u) + __brev(u) + __mul24(u, u) + abs(u) + min(u, 9);
  short narrow;
  asm("cvt.sat.s16.s32 %0, %1;" : "=h"(narrow) : "r"(a));
  w[0] = w[1] * w[2] + min(w[3], w[4]) + narrow;
}

extern "C" __global__ void reals(float* f, double* d, unsigned* h, float u) {
  const float a = f[threadIdx.x], b = f[1];
  const double x = d[threadIdx.x], y = d[1];
  f[0] = fminf(a, b) + rintf(a) + __expf(b) + (a > b ? a : 2) + int(a) + float(x) + a * b;
  f[2] = u * u + fmaxf(u, 3) + rintf(u) + int(u);
  d[0] = x * y + rint(x) + fmin(x, y) + (long long)x + a + x / y;
  asm("{add.f16x2 %0, %0, %1; mul.f16x2 %0, %0, %1; fma.rn.f16x2 %0, %0, %1, %1;}"
      : "+r"(h[threadIdx.x])
      : "r"(h[1]));
}

extern "C" __global__ void tensors(float* f, unsigned* h) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3])
      : "r"(h[0]), "r"(h[1]), "r"(h[2]));
  asm("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {%0,%1}, {%2}, {%3}, {%0,%1};"
      : "+r"(h[4]), "+r"(h[5])
      : "r"(h[6]), "r"(h[7]));
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void bulk(float* f, unsigned shared, unsigned barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];"
      "cp.async.bulk.prefetch.L2.global [%1], 256;"
      "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%1], [%0], 256;"
      "cp.async.bulk.prefetch.tensor.1d.L2.global [%1, {%0}];"
      "cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%1, {%2}], [%0];"
      "prefetch.tensormap [%1];"
      "cp.async.bulk.commit_group;" ::"r"(shared),
      "l"(f), "r"(barrier));
}
#endif
