// Moving between bytes and 32-bit lanes, for the loops over uint8 images.
#pragma once

#include "kernels/row_kernels.h"
#include "kernels/vector/simd.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace halfpixel {
namespace {

// Alternates the bytes of the low, or the high, halves of each 16.
template <bool kHigh, typename V>
HALFPIXEL_INLINE V ZipBytes(V a, V b) {
#if defined(__AVX512F__)
  if constexpr (sizeof(V) == 64) {
    const auto x = BitCast<__m512i>(a), y = BitCast<__m512i>(b);
    return BitCast<V>(kHigh ? _mm512_unpackhi_epi8(x, y) : _mm512_unpacklo_epi8(x, y));
  } else
#endif
  {
#if defined(__AVX2__)
    const auto x = BitCast<__m256i>(a), y = BitCast<__m256i>(b);
    return BitCast<V>(kHigh ? _mm256_unpackhi_epi8(x, y) : _mm256_unpacklo_epi8(x, y));
#elif defined(__SSE2__)
    const auto x = BitCast<__m128i>(a), y = BitCast<__m128i>(b);
    return BitCast<V>(kHigh ? _mm_unpackhi_epi8(x, y) : _mm_unpacklo_epi8(x, y));
#elif defined(__aarch64__)
    const auto x = BitCast<uint8x16_t>(a), y = BitCast<uint8x16_t>(b);
    return BitCast<V>(kHigh ? vzip2q_u8(x, y) : vzip1q_u8(x, y));
#else
    const Vector<uint8_t, 16> halves[] = {BitCast<Vector<uint8_t, 16>>(a), BitCast<Vector<uint8_t, 16>>(b)};
    uint8_t zipped[16];
    for (int i = 0; i < 16; ++i) zipped[i] = halves[i % 2][8 * kHigh + i / 2];
    return Load<V>(zipped);
#endif
  }
}

// Stores kCount vectors of int32 as bytes, clamped to 0..255.
template <int kCount, typename I>
HALFPIXEL_INLINE void StoreClamped(uint8_t* output, const I* values) {
  constexpr int kWidth = sizeof(I) / sizeof(int32_t);
#if defined(__AVX512F__)
  if constexpr (kWidth == 16) {
    for (int i = 0; i < kCount; ++i)
      Store(output + 16 * i, _mm512_maskz_cvtusepi32_epi8(0xffff, BitCast<__m512i>(AtLeast(values[i], I{}))));
    return;
  }
#endif
#if defined(__AVX2__)
  if constexpr (kWidth == 8 && kCount % 2 == 0) {
    for (int i = 0; i < kCount; i += 2) {
      const __m256i words = _mm256_packs_epi32(BitCast<__m256i>(values[i]), BitCast<__m256i>(values[i + 1]));
      const __m128i bytes =
          _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
      Store(output + 8 * i, _mm_shuffle_epi32(bytes, 0xd8));
    }
    return;
  }
#elif defined(__SSE2__)
  if constexpr (kWidth == 4 && kCount % 4 == 0) {
    const auto words = [=](int i) {
      return _mm_packs_epi32(BitCast<__m128i>(values[i]), BitCast<__m128i>(values[i + 1]));
    };
    for (int i = 0; i < kCount; i += 4) Store(output + 4 * i, _mm_packus_epi16(words(i), words(i + 2)));
    return;
  }
#endif
  for (int i = 0; i < kCount; ++i) {
    const I clamped = AtMost(AtLeast(values[i], I{}), Splat<I>(255));
    Store(output + kWidth * i, Convert<Like<uint8_t, I>>(Convert<Like<uint16_t, I>>(clamped)));
  }
}

// Without its lowest `bits` bits: to nearest, with ties up, or to even in the lanes where `even` is 1.
template <typename U>
HALFPIXEL_INLINE Like<int32_t, U> Shifted(U sum, int bits, U even = U{}) {
  return BitCast<Like<int32_t, U>>(sum + (1u << (bits - 1)) - (even & ~(sum >> bits))) >> bits;
}

}  // namespace
}  // namespace halfpixel
