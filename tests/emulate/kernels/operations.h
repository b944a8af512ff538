// Expressions that the GPU and the host must agree on. operations.cu makes a kernel of each, and
// operations_test.cc emulates it and compares the result with the host's.
//
// In an expression, `a`, `b` and `c` are the thread's inputs as uint32_t, `sa` and `sb` as int32_t,
// `la` and `lb` as uint64_t, `x` and `y` as float, and `dx` and `dy` as double. SAME takes one
// expression for both sides, and PAIR one for the GPU and one for the host.

#ifndef WARPLINE_TESTS_EMULATE_KERNELS_OPERATIONS_H_
#define WARPLINE_TESTS_EMULATE_KERNELS_OPERATIONS_H_

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define BOTH __host__ __device__
#else
#define BOTH
#endif

namespace operations {

struct Case {
  uint64_t la, lb;
  double dx, dy;
  uint32_t a, b, c;
  float x, y;
  uint32_t unused;
  uint64_t expected;
};

template <typename T>
BOTH uint64_t Bits(T value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof(value));
  return bits;
}

}  // namespace operations

#define WARPLINE_INPUTS(from)                                               \
  [[maybe_unused]] const uint32_t a = (from).a, b = (from).b, c = (from).c; \
  [[maybe_unused]] const int32_t sa = a, sb = b;                            \
  [[maybe_unused]] const uint64_t la = (from).la, lb = (from).lb;           \
  [[maybe_unused]] const int64_t sla = la, slb = lb;                        \
  [[maybe_unused]] const float x = (from).x, y = (from).y;                  \
  [[maybe_unused]] const double dx = (from).dx, dy = (from).dy

// clang-format off
#define WARPLINE_OPERATIONS(SAME, PAIR)                                                            \
  SAME(AddThree, a + b - c)                                                                        \
  SAME(MultiplyAdd, a * b - c)                                                                     \
  SAME(WideMultiply, uint64_t{a} * b + la)                                                         \
  SAME(SignedWideMultiply, int64_t{sa} * sb - slb / 4)                                             \
  SAME(LongAdd, la + lb + a)                                                                       \
  SAME(LongSubtract, la - lb - 77)                                                                 \
  SAME(LongNegate, 0 - la)                                                                         \
  SAME(LongMultiply, la * lb)                                                                      \
  SAME(ScaledIndex, la + uint64_t(int64_t{sa}) * 8 + (lb << 4))                                    \
  SAME(ScaledDifference, (a << 3) - b + (c - (b << 5)) * (a >> 30))                                \
  SAME(Divide, a / (b | 1) + a % (c | 1))                                                          \
  SAME(SignedDivide, (sa / 2 / (sb >> 20 | 3)) ^ (sa / 2 % (sb >> 9 | 3)))                                   \
  SAME(DivideByConstant, a / 7 + (sa / 12) * 3 + b % 1000 + sb % 48 + sa / 16)                     \
  SAME(LongDivide, la / (lb >> (a & 63) | 1) + la % (b | 1))                                       \
  SAME(SignedLongDivide, (sla >> 1) / (slb >> 30 | 3) + sla % 1001)                                \
  SAME(ShortDivide, uint16_t(uint16_t(a) / uint16_t(b | 1)) + uint8_t(a) % uint8_t(c | 1))         \
  SAME(Logic, (a & b) ^ (~a & c) ^ (b | 0x0f0f00ff))                                               \
  SAME(Shifts, (a << (b & 31)) + (a >> (c & 31)) + uint32_t(sa >> (b & 31)))                       \
  SAME(LongShifts, (la << (b & 63)) ^ (la >> (c & 63)) ^ uint64_t(sla >> (a & 63)))                \
  SAME(Rotate, (a << (b & 31)) | (a >> (-b & 31)))                                                 \
  SAME(Narrow, int8_t(a) * int16_t(b) + uint8_t(c >> 8) + int8_t(c >> 16) + uint16_t(a >> 16))     \
  SAME(Compare, (sa < sb) + 2 * (a >= c) + 4 * (a == b) + 8 * (sa > 5 && b <= c) +                 \
                16 * ((sa < 0) != (sb < 0)) + 32 * (a < 9 || b > c || sb == -1))                       \
  SAME(LongCompare, (la < lb) + 2 * (sla >= slb) + 4 * (la != lb) + 8 * (sla > sa) + 16 * (la <= a)) \
  SAME(Select, sa > sb ? la : lb + 1)                                                              \
  PAIR(Extremes, min(sa, sb) ^ max(a, c) ^ max(max(sa, sb), int(c)) ^ min(a + b, c),               \
       std::min(sa, sb) ^ std::max(a, c) ^ std::max({sa, sb, int(c)}) ^ std::min(a + b, c))        \
  PAIR(LongExtremes, min(sla, slb) ^ max(la, lb), std::min(sla, slb) ^ std::max(la, lb))           \
  PAIR(Clamp, max(min(sa, sb), 0) ^ max(sa / 2 + sb / 2, 0),                                       \
       std::max(std::min(sa, sb), 0) ^ std::max(sa / 2 + sb / 2, 0))                               \
  PAIR(Absolute, abs(sa | 1) ^ llabs(sla | 1), std::abs(sa | 1) ^ std::llabs(sla | 1))             \
  PAIR(HighProducts, __umulhi(a, b) ^ __mulhi(sa, sb) ^ __umul64hi(la, lb),                        \
       uint32_t(uint64_t{a} * b >> 32) ^ int(int64_t{sa} * sb >> 32) ^                             \
           uint64_t(__uint128_t{la} * lb >> 64))                                                   \
  PAIR(Products24, __umul24(a, b) + __mul24(sa, sb),                                               \
       (a & 0xffffff) * (b & 0xffffff) + uint32_t(int(a << 8) >> 8) * uint32_t(int(b << 8) >> 8))  \
  PAIR(CountBits, __popc(a) + 64 * __clz(b) + 4096 * __ffs(c) + (__clzll(la) << 20),               \
       std::popcount(a) + 64 * std::countl_zero(b) + 4096 * __builtin_ffs(c) +                     \
           (std::countl_zero(la) << 20))                                                           \
  PAIR(ReverseBits, __brev(a), Reversed(a))                                                        \
  PAIR(PermuteBytes, __byte_perm(a, b, c & 0x7777), Permuted(a, b, c))                             \
  PAIR(FunnelShift, __funnelshift_l(a, b, c) ^ __funnelshift_rc(a, b, c & 63),                     \
       uint32_t(((uint64_t{b} << 32 | a) << (c & 31) >> 32) ^                                      \
                ((uint64_t{b} << 32 | a) >> std::min(c & 63, 32U))))                               \
  SAME(Mask, ((1U << (a & 31)) - 1) & b)                                                           \
  PAIR(DotProduct, __dp4a(sa, sb, 7), Dot(sa, sb) + 7)                                             \
  PAIR(FloatArithmetic, __fadd_rn(__fmul_rn(x, y), -fabsf(x)), float(x * y) - std::fabs(x))        \
  SAME(FloatFused, fmaf(x, -y, 0.3F))                                                              \
  SAME(FloatDivide, x / y)                                                                         \
  SAME(FloatReciprocal, 1 / y)                                                                     \
  SAME(FloatRoot, sqrtf(fabsf(x)))                                                                 \
  SAME(FloatCompare, (x < y) + 2 * !(x >= 1.5F) + 4 * (x == y) + 8 * (fabsf(x) > 2 && y != 0))     \
  SAME(FloatSelect, fmaxf(x, y) + (x > 0 ? fminf(y, 1) : -x))                                      \
  SAME(FloatRound, floorf(x) + 2 * ceilf(y) + 4 * truncf(x) + 8 * rintf(y))                        \
  PAIR(Saturate, __saturatef(x), std::clamp(x, 0.0F, 1.0F) + 0.0F)                                 \
  SAME(FloatToInteger, int(x) + int(floorf(y)) * 3 + unsigned(fabsf(x)) + int64_t(x * 1e10F))      \
  SAME(IntegerToFloat, float(sa) + float(b) + float(sla) + float(int16_t(a)) + float(uint8_t(b >> 8))) \
  PAIR(DirectedRounding, Bits(__uint2float_ru(a)) ^ Bits(__int2float_rz(sb)) << 32,                \
       Bits(Rounded(a, +1)) ^ Bits(Rounded(sb, sb < 0 ? +1 : -1)) << 32)                           \
  PAIR(DoubleArithmetic, __dadd_rn(__dmul_rn(dx, dy), -fabs(dx)), double(dx * dy) - std::fabs(dx)) \
  SAME(DoubleFused, fma(dx, 0.1, -dy))                                                             \
  SAME(DoubleDivide, dx / dy)                                                                      \
  SAME(DoubleRoot, sqrt(fabs(dx)))                                                                 \
  SAME(DoubleCompare, (dx < dy) + 2 * !(dx >= 1.5) + 4 * (fabs(dy) > 2))                           \
  SAME(DoubleSelect, fmax(dx, dy) + floor(dx))                                                     \
  SAME(DoubleConversions, double(x) + double(sa) + double(la) + float(dx) + int(dy) + int64_t(dx)) \
  PAIR(HalfConversions, __half2float(__float2half(x)) + __bfloat162float(__float2bfloat16(y)),     \
       Narrowed(x, 11) + Narrowed(y, 8))                                                           \
  PAIR(HalfArithmetic, __half2float(__hadd(__float2half(x), __float2half(y))),                     \
       Narrowed(Narrowed(x, 11) + Narrowed(y, 11), 11))                                            \
  PAIR(HalfCompare, int(__hlt(__float2half(x), __float2half(y))),                                  \
       int(Narrowed(x, 11) < Narrowed(y, 11)))
// clang-format on

#endif  // WARPLINE_TESTS_EMULATE_KERNELS_OPERATIONS_H_
