// From float32 to stored integers.
#pragma once

#include "kernels/row_kernels.h"
#include "kernels/vector/simd.h"

namespace halfpixel {
namespace {

template <typename V>
constexpr bool kHoldsInts = std::is_same_v<std::remove_const_t<V>, Like<int32_t, V>>;

#if defined(__AVX2__) && HALFPIXEL_LANES == 8
// FillRounded's common case, where packing with saturation does all the clamping. NaN converts to INT32_MIN.
template <typename Compute>
HALFPIXEL_INLINE void FillSaturated(void* output, int64_t length, bool is_signed, float bias,
                                    Compute compute) {
  const auto ints = [=](int64_t i) HALFPIXEL_INLINE_LAMBDA {
    const auto value = compute(Floats<8>{}, i);
    if constexpr (kHoldsInts<decltype(value)>) {
      return BitCast<__m256i>(value);
    } else {
      return _mm256_cvttps_epi32(_mm256_min_ps(_mm256_set1_ps(256), value + bias));
    }
  };
  for (int64_t next = 0; next < length; next += 32) {
    const int64_t i = AtMost(next, length - 32);
    const __m256i low = _mm256_packs_epi32(ints(i), ints(i + 8)),
                  high = _mm256_packs_epi32(ints(i + 16), ints(i + 24));
    const __m256i bytes = is_signed ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high);
    Store(static_cast<std::byte*>(output) + i,
          _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
}
#endif

// Sets output[offset...] to compute(F{}, offset), rounded, moved by the zero point and clamped. Dividing by
// the scale is left to `compute`. T is unsigned, and serves the signed type too: only the low bits are kept.
template <typename T, typename Compute>
HALFPIXEL_INLINE void FillRounded(T* output, int64_t length, const Quantizer& quantizer, Compute compute) {
  const int32_t zero_point = quantizer.quantization.zero_point;
  const float lowest = quantizer.lowest - zero_point, highest = quantizer.highest - zero_point;
  // Each rounding adds a bias and truncates. Just under a half, away from zero, is right for every float.
  const bool away = quantizer.rounding == Rounding::kHalfAway;
  const int32_t sign = away ? INT32_MIN : 0;
  const float bias = away ? 0x1.fffffep-2f : quantizer.rounding == Rounding::kAddHalf ? 0.5f : 0.0f;
#if defined(__AVX2__) && HALFPIXEL_LANES == 8
  if constexpr (sizeof(T) == 1) {
    // The bias needs no sign if negative values clamp to zero anyway, or are whole already.
    const bool whole = kHoldsInts<decltype(compute(Floats<8>{}, 0))>;
    const bool is_signed = lowest == INT8_MIN && highest == INT8_MAX && (whole || !away);
    if (length >= 32 && zero_point == 0 && (is_signed || (lowest == 0 && highest == UINT8_MAX))) {
      return FillSaturated(output, length, is_signed, bias, compute);
    }
  }
#endif
  Sweep(length, [=](auto lanes, int64_t i) HALFPIXEL_INLINE_LAMBDA {
    using F = decltype(lanes);
    using I = Like<int32_t, F>;
    const F value = Convert<F>(compute(lanes, i));
    const F biased = value + BitCast<F>((BitCast<I>(value) & sign) | BitCast<int32_t>(bias));
    const I stored = Convert<I>(AtMost(AtLeast(biased, Splat<F>(lowest)), Splat<F>(highest))) + zero_point;
    // In two steps, for which GCC makes better code.
    Store(output + i, Convert<Like<T, F>>(Convert<Like<uint16_t, F>>(stored)));
  });
}

void Quantize(const float* input, const Quantizer& quantizer, ElementType type, int64_t length,
              void* output) {
  const float scale = quantizer.quantization.scale;
  const auto read = [=](auto lanes, int64_t i)
                        HALFPIXEL_INLINE_LAMBDA { return Load<decltype(lanes)>(input + i); };
  const auto divide = [=](auto lanes, int64_t i) HALFPIXEL_INLINE_LAMBDA { return read(lanes, i) / scale; };
  if (type == ElementType::kInt16)
    return FillRounded(static_cast<uint16_t*>(output), length, quantizer, divide);
  if (scale == 1) return FillRounded(static_cast<uint8_t*>(output), length, quantizer, read);
  FillRounded(static_cast<uint8_t*>(output), length, quantizer, divide);
}

}  // namespace
}  // namespace halfpixel
