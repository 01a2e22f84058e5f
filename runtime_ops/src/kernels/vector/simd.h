// Vectors of any width, on the compilers' vector extensions.
//
// The files of this folder are compiled once for each vector path. All that they define has internal linkage,
// and they call no inline function of the standard library, so the linker cannot mix the builds up.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/vector/fma.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define HALFPIXEL_INLINE inline __attribute__((always_inline))
#define HALFPIXEL_INLINE_LAMBDA __attribute__((always_inline))

namespace halfpixel {
namespace {

// Floats in a register.
constexpr int kLanes = HALFPIXEL_LANES;

template <typename T, int kCount>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kCount * sizeof(T))));
};
template <typename T, int kCount>
using Vector = typename VectorOf<T, kCount>::Type;
template <int kCount>
using Floats = Vector<float, kCount>;
template <int kCount>
using Ints = Vector<int32_t, kCount>;

// A vector of T with as many lanes as the vector of floats F.
template <typename T, typename F>
using Like = Vector<T, sizeof(F) / sizeof(float)>;

template <typename V>
HALFPIXEL_INLINE V Load(const void* source) {
  V vector;
  __builtin_memcpy(&vector, source, sizeof vector);
  return vector;
}

template <typename V>
HALFPIXEL_INLINE void Store(void* target, V vector) {
  __builtin_memcpy(target, &vector, sizeof vector);
}

template <typename To, typename From>
HALFPIXEL_INLINE To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  return Load<To>(&from);
}

template <typename To, typename From>
HALFPIXEL_INLINE To Convert(From from) {
  return __builtin_convertvector(from, To);
}

// Subtracting zero keeps the sign of -0.0, which adding it would lose.
template <typename V, typename T>
HALFPIXEL_INLINE V Splat(T value) {
  return value - V{};
}

// Both give `limit` for a NaN.
template <typename V>
HALFPIXEL_INLINE V AtLeast(V value, V limit) {
  return value > limit ? value : limit;
}
template <typename V>
HALFPIXEL_INLINE V AtMost(V value, V limit) {
  return value < limit ? value : limit;
}

// a * b + c, rounded once.
template <typename F>
HALFPIXEL_INLINE F Fma(F a, F b, F c) {
#if defined(__AVX512F__)
  if constexpr (sizeof(F) == 64) return _mm512_fmadd_ps(a, b, c);
#endif
#if defined(__AVX2__)
  if constexpr (sizeof(F) == 32) return _mm256_fmadd_ps(a, b, c);
  if constexpr (sizeof(F) == 16) return _mm_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
  if constexpr (sizeof(F) == 16) return vfmaq_f32(c, a, b);
#endif
  for (unsigned i = 0; i < sizeof(F) / sizeof(float); ++i) c[i] = ScalarFma(a[i], b[i], c[i]);
  return c;
}

// Byte i of the result is byte mask[i] of the same 16, or zero if the mask's top bit is set.
template <typename Bytes>
HALFPIXEL_INLINE Bytes ShuffleBytes(Bytes bytes, Bytes mask) {
#if defined(__AVX2__)
  if constexpr (sizeof(Bytes) == 32) {
    return BitCast<Bytes>(_mm256_shuffle_epi8(BitCast<__m256i>(bytes), BitCast<__m256i>(mask)));
  } else {
    return BitCast<Bytes>(_mm_shuffle_epi8(BitCast<__m128i>(bytes), BitCast<__m128i>(mask)));
  }
#elif defined(__aarch64__)
  return vqtbl1q_u8(bytes, mask);
#else
  uint8_t table[16], picked[16];
  Store(table, bytes);
  for (int i = 0; i < 16; ++i) picked[i] = table[mask[i] & 15];
  return Load<Bytes>(picked) & BitCast<Bytes>(mask < 128);
#endif
}

// Shuffles stay within 16 bytes, so a register holds this many independent ones.
#if defined(__AVX2__)
constexpr int kQuads = 2;
#else
constexpr int kQuads = 1;
#endif
using Quads = Floats<4 * kQuads>;

// Loads each quad of four floats from address(quad).
template <typename Address>
HALFPIXEL_INLINE Quads LoadQuads(Address address) {
#if defined(__AVX2__)
  return _mm256_insertf128_ps(_mm256_castps128_ps256(Load<__m128>(address(0))), Load<__m128>(address(1)), 1);
#else
  return Load<Quads>(address(0));
#endif
}

// Stores each quad at address(quad), in order.
template <typename Address>
HALFPIXEL_INLINE void StoreQuads(Quads quads, Address address) {
#if defined(__AVX2__)
  Store(address(0), _mm256_castps256_ps128(quads));
  Store(address(1), _mm256_extractf128_ps(quads, 1));
#else
  Store(address(0), quads);
#endif
}

// Covers 0..length with calls of body(F{}, offset), for a float vector type F. The last vector overlaps the
// one before it, so the body must not work in place.
template <int kCount = kLanes, typename Body>
HALFPIXEL_INLINE void Sweep(int64_t length, Body body) {
  if constexpr (kCount > 1) {
    if (length < kCount) return Sweep<(kCount > 8 ? 8 : 1)>(length, body);
  }
  const int64_t last = length - kCount;
  for (int64_t i = 0; i < last; i += kCount) body(Floats<kCount>{}, i);
  if (last >= 0) body(Floats<kCount>{}, last);
}

constexpr int kCacheLine = 64;

// The address need not lie within the image.
HALFPIXEL_INLINE void Prefetch(const void* start, int64_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(start) + bytes));
}

// Stores a register at an aligned address, without reading its cache line first where the processor can.
// ShareRows ends with the fence that such stores need.
HALFPIXEL_INLINE void Stream(void* target, Floats<kLanes> vector) {
#if defined(__AVX512F__)
  _mm512_stream_ps(static_cast<float*>(target), vector);
#elif defined(__AVX2__) && HALFPIXEL_LANES == 8
  _mm256_stream_ps(static_cast<float*>(target), vector);
#else
  Store(target, vector);
#endif
}

// How many elements lie before the first cache line that starts at `start` or after it.
template <typename T>
HALFPIXEL_INLINE int64_t ElementsBeforeLine(const T* start) {
  return -reinterpret_cast<uintptr_t>(start) % kCacheLine / sizeof(T);
}

// Sets output[offset...] to compute(F{}, offset), over 0..length. Only whole cache lines are streamed: mixing
// both kinds of store in one line is slow.
template <typename Compute>
HALFPIXEL_INLINE void Fill(float* output, int64_t length, bool stream, Compute compute) {
  constexpr int kLineFloats = kCacheLine / sizeof(float);
  int64_t begin = 0, end = stream ? AtMost(length, ElementsBeforeLine(output)) : length;
  for (;;) {
    Sweep(end - begin, [=](auto lanes, int64_t i) HALFPIXEL_INLINE_LAMBDA {
      Store(output + begin + i, Convert<decltype(lanes)>(compute(lanes, begin + i)));
    });
    if (end == length) return;
    begin = length - (length - end) % kLineFloats;
    for (int64_t i = end; i < begin; i += kLanes)
      Stream(output + i, Convert<Floats<kLanes>>(compute(Floats<kLanes>{}, i)));
    end = length;
  }
}

}  // namespace
}  // namespace halfpixel
