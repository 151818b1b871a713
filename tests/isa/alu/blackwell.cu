// Blackwell's arithmetic against the same operations on the host: NVIDIA's headers convert in software there, and
// the rest is written out from the PTX manual. Prints each operation with the count of inputs on which they differ.
#include <cfenv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#define BOTH __host__ __device__
enum { COUNT = 1 << 16 };
typedef unsigned long long Bits;

template <class To, class From> BOTH To as(From from) {
  To to = {};
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}
BOTH unsigned mixed(unsigned i) { return (i * 2654435761u) ^ (i * 2654435761u >> 15); }
// Every sign, exponent and leading fraction; ties, and values just beside them.
BOTH float spread(unsigned i) { return as<float>(i << 16 | (mixed(i) % 4 < 2 ? 0 : mixed(i) % 4 == 2 ? 1 : 0xffff)); }
BOTH float2 floats(unsigned i) { return {spread(i), as<float>(i << 16)}; }
BOTH float tame(unsigned i) { return (int)mixed(i) / 3e8f; }
BOTH unsigned halves(unsigned i) { return i << 16 | (i * 7 & 0xffff); }
// A NaN's payload is not compared.
BOTH unsigned canonical(unsigned pair, unsigned infinity) {
  unsigned low = pair & 0xffff, high = pair >> 16;
  return ((high & 0x7fff) > infinity ? 0x7fff : high) << 16 | ((low & 0x7fff) > infinity ? 0x7fff : low);
}

template <class Operation> __global__ void apply(Operation operation, Bits *results) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  results[i] = operation(i);
}

template <class OnDevice, class OnHost> void compare(const char *name, OnDevice on_device, OnHost on_host) {
  static Bits *results;
  if (!results) cudaMallocManaged(&results, COUNT * sizeof(Bits));
  apply<<<COUNT / 256, 256>>>(on_device, results);
  cudaDeviceSynchronize();
  int differing = 0;
  for (unsigned i = 0; i < COUNT; i++)
    if (results[i] != (Bits)on_host(i) && !differing++) fprintf(stderr, "%s of %x: %llx, not %llx\n", name, i, results[i], (Bits)on_host(i));
  printf("%s: %d\n", name, differing);
}
#define SAME(...) compare(#__VA_ARGS__, [] __device__(unsigned i) -> Bits { return __VA_ARGS__; }, [](unsigned i) -> Bits { return __VA_ARGS__; })
#define PAIR(name, device, host) compare(name, [] __device__(unsigned i) -> Bits { return device; }, [](unsigned i) -> Bits { return host; })

#define SMALL(bits, format, mask)                                                                     \
  SAME(__nv_cvt_float2_to_fp##bits##x2(floats(i), format, cudaRoundNearest));                         \
  SAME(__nv_cvt_halfraw2_to_fp##bits##x2(as<__half2_raw>(halves(i)), format, cudaRoundNearest));      \
  SAME(__nv_cvt_bfloat16raw2_to_fp##bits##x2(as<__nv_bfloat162_raw>(halves(i)), format, cudaRoundNearest)); \
  SAME(as<unsigned>(__nv_cvt_fp##bits##x2_to_halfraw2(i & mask, format)))
#define BYTE(format)                                                                             \
  SAME(__nv_cvt_bfloat16raw2_to_fp8x2(as<__nv_bfloat162_raw>(halves(i)), __NV_SATFINITE, format)); \
  SAME(canonical(as<unsigned>(__nv_cvt_fp8x2_to_halfraw2(i, format)), 0x7c00))
#define SCALE(format, saturation, rounding)                           \
  SAME(__nv_cvt_float2_to_##format##x2(floats(i), saturation, rounding)); \
  SAME(__nv_cvt_bfloat162raw_to_##format##x2(as<__nv_bfloat162_raw>(halves(i)), saturation, rounding))

#define ASM(Out, constraint, text, ...) [&] { Out out; asm volatile(text : "=" constraint(out) : __VA_ARGS__); return out; }()

float rounded(int mode, float a, float b, float c) {
  volatile float left = a;
  fesetround(mode);
  volatile float result = fmaf(left, b, c);
  fesetround(FE_TONEAREST);
  return result;
}
BOTH Bits two(float low, float high) { return as<Bits>(float2{low, high}); }
BOTH unsigned short tame_half(unsigned i) { return __half_as_ushort(__float2half(tame(i))); }
float half_value(unsigned i) { return __half2float(__ushort_as_half(tame_half(i))); }

// Of the warp of thread i. Some warps hold NaNs, some nothing else, and some only zeroes of both signs.
BOTH float member(unsigned i) { return i / 32 % 8 == 1 || (i / 32 % 8 == 2 && i % 5 == 0) ? NAN : i / 32 % 8 == 3 ? 0 * tame(i) : tame(i); }
unsigned reduced(unsigned i, bool largest, bool absolute, bool keeps_nan) {
  float best = NAN;
  for (unsigned lane = i & ~31; lane < (i | 31) + 1; lane++) {
    float value = absolute ? fabsf(member(lane)) : member(lane);
    if (std::isnan(value) && keeps_nan) return 0x7fffffff;
    bool is_less = value < best || (value == best && std::signbit(value));
    if (std::isnan(best) || (!std::isnan(value) && is_less != largest)) best = value;
  }
  return std::isnan(best) ? 0x7fffffff : as<unsigned>(best);
}
#define REDUX(modifiers, ...) PAIR("redux" modifiers, as<unsigned>(ASM(float, "f", "redux.sync" modifiers ".f32 %0, %1, -1;", "f"(member(i)))), reduced(i, __VA_ARGS__))

template <class Byte, class Operation> unsigned by_bytes(unsigned a, unsigned b, Operation operation) {
  unsigned result = 0;
  for (int shift = 0; shift < 32; shift += 8) result |= (operation((Byte)(a >> shift), (Byte)(b >> shift)) & 0xffu) << shift;
  return result;
}
#define BYTES(text, Byte, ...) PAIR(text, ASM(unsigned, "r", text " %0, %1, %2;", "r"(mixed(i)), "r"(i * 0x01010101)), by_bytes<Byte>(mixed(i), i * 0x01010101, [](int a, int b) { return __VA_ARGS__; }))

int main() {
  SMALL(4, __NV_E2M1, 0xff), SMALL(6, __NV_E2M3, 0x3f3f), SMALL(6, __NV_E3M2, 0x3f3f);
  BYTE(__NV_E4M3), BYTE(__NV_E5M2);
  SCALE(e8m0, __NV_SATFINITE, cudaRoundZero), SCALE(e8m0, __NV_NOSAT, cudaRoundZero);
  SCALE(e8m0, __NV_SATFINITE, cudaRoundPosInf), SCALE(e8m0, __NV_NOSAT, cudaRoundPosInf);
  SAME(canonical(as<unsigned>(__nv_cvt_e8m0x2_to_bf162raw(i)), 0x7f80));

  PAIR("add.f32x2", ASM(Bits, "l", "add.rn.f32x2 %0, %1, %2;", "l"(two(tame(i), i)), "l"(two(1, tame(i)))), two(tame(i) + 1, i + tame(i)));
  PAIR("sub.f32x2", ASM(Bits, "l", "sub.rn.f32x2 %0, %1, %2;", "l"(two(tame(i), i)), "l"(two(1, tame(i)))), two(tame(i) - 1, i - tame(i)));
  PAIR("mul.f32x2", ASM(Bits, "l", "mul.rn.f32x2 %0, %1, %2;", "l"(two(tame(i), i)), "l"(two(3, tame(i)))), two(tame(i) * 3, i * tame(i)));
  PAIR("fma.f32x2", ASM(Bits, "l", "fma.rm.f32x2 %0, %1, %1, %2;", "l"(two(tame(i), tame(~i))), "l"(two(3, -1))),
       two(rounded(FE_DOWNWARD, tame(i), tame(i), 3), rounded(FE_DOWNWARD, tame(~i), tame(~i), -1)));
  PAIR("add.f32.f16", as<unsigned>(ASM(float, "f", "add.rp.f32.f16 %0, %1, %2;", "h"(tame_half(i)), "f"(tame(~i)))),
       as<unsigned>(rounded(FE_UPWARD, half_value(i), 1, tame(~i))));
  PAIR("sub.f32.bf16", as<unsigned>(ASM(float, "f", "sub.f32.bf16 %0, %1, %2;", "h"((unsigned short)(i % 0x7f00)), "f"(tame(i)))),
       as<unsigned>(as<float>(i % 0x7f00 << 16) - tame(i)));
  PAIR("fma.f32.f16", as<unsigned>(ASM(float, "f", "fma.rn.f32.f16 %0, %1, %2, %3;", "h"(tame_half(i)), "h"(tame_half(~i)), "f"(tame(i + 1)))),
       as<unsigned>(rounded(FE_TONEAREST, half_value(i), half_value(~i), tame(i + 1))));
  PAIR("max of three", as<unsigned>(ASM(float, "f", "max.abs.f32 %0, %1, %2, %3;", "f"(tame(i)), "f"(tame(~i)), "f"(tame(i + 1)))),
       as<unsigned>(fmaxf(fabsf(tame(i)), fmaxf(fabsf(tame(~i)), fabsf(tame(i + 1))))));
#ifndef CONSUMER
  REDUX(".max", true, false, false), REDUX(".min", false, false, false), REDUX(".max.NaN", true, false, true);
  REDUX(".min.abs.NaN", false, true, true), REDUX(".max.abs", true, true, false);
#elif CUDART_VERSION >= 13020
  BYTES("add.u8x4", unsigned char, a + b), BYTES("add.sat.s8x4", signed char, std::max(std::min(a + b, 127), -128));
  BYTES("sub.sat.u8x4", unsigned char, std::max(a - b, 0)), BYTES("max.relu.s8x4", signed char, std::max(std::max(a, b), 0));
  BYTES("min.u8x4", unsigned char, std::min(a, b));
#endif
#ifdef RUBIN
  SCALE(ue5m3, __NV_SATFINITE, cudaRoundNearest), SCALE(ue5m3, __NV_NOSAT, cudaRoundNearest);
  SCALE(ue5m3, __NV_NOSAT, cudaRoundZero), SCALE(ue5m3, __NV_SATFINITE, cudaRoundPosInf);
  SAME(canonical(as<unsigned>(__nv_cvt_ue5m3x2_to_bf162raw(i)), 0x7f80));
#endif
}
