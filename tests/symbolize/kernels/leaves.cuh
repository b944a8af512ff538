__device__ __forceinline__ int CountBits(int x) {
  asm volatile("popc.b32 %0, %0;" : "+r"(x));  // @count
  return x;
}

__device__ __forceinline__ int ReverseBits(int x) {
  asm volatile("brev.b32 %0, %0;" : "+r"(x));  // @reverse
  return x;
}
