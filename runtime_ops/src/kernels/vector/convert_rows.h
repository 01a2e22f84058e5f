// Between stored elements and float32.
#pragma once

#include "kernels/row_kernels.h"
#include "kernels/vector/simd.h"

namespace halfpixel {
namespace {

enum class Float16 : uint16_t {};
enum class Bfloat16 : uint16_t {};

// Calls visit with `data` as a pointer to its element type, if that is one that casts to float32.
template <typename Visit>
HALFPIXEL_INLINE void WithElements(const void* data, ElementType type, Visit visit) {
  // clang-format off
  switch (type) {
    case ElementType::kFloat32: return visit(static_cast<const float*>(data));
    case ElementType::kFloat16: return visit(static_cast<const Float16*>(data));
    case ElementType::kBfloat16: return visit(static_cast<const Bfloat16*>(data));
    case ElementType::kFloat64: return visit(static_cast<const double*>(data));
    case ElementType::kUint8: return visit(static_cast<const uint8_t*>(data));
    case ElementType::kInt8: return visit(static_cast<const int8_t*>(data));
    case ElementType::kUint16: return visit(static_cast<const uint16_t*>(data));
    case ElementType::kInt16: return visit(static_cast<const int16_t*>(data));
    case ElementType::kUint32: return visit(static_cast<const uint32_t*>(data));
    case ElementType::kInt32: return visit(static_cast<const int32_t*>(data));
    case ElementType::kInt64: return visit(static_cast<const int64_t*>(data));
    default: return;
  }
  // clang-format on
}

// Loads 8-bit or 16-bit integers as int32. GCC makes slow code of the direct conversion.
template <typename F, typename T>
HALFPIXEL_INLINE Like<int32_t, F> LoadWidened(const T* source) {
  using I = Like<int32_t, F>;
#if defined(__AVX2__)
  if constexpr (sizeof(F) == 32 && sizeof(T) == 1) {
    const __m128i bytes = _mm_cvtsi64_si128(Load<int64_t>(source));
    return BitCast<I>(std::is_signed_v<T> ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
  } else if constexpr (sizeof(F) == 32) {
    const __m128i words = Load<__m128i>(source);
    return BitCast<I>(std::is_signed_v<T> ? _mm256_cvtepi16_epi32(words) : _mm256_cvtepu16_epi32(words));
  }
#endif
  using Word = std::conditional_t<std::is_signed_v<T>, int16_t, uint16_t>;
  return Convert<I>(Convert<Like<Word, F>>(Load<Like<T, F>>(source)));
}

template <typename F>
HALFPIXEL_INLINE F HalfToFloat(Like<int32_t, F> half) {
  using I = Like<int32_t, F>;
  const I magnitude = half & 0x7fff;
  const I rebiased = (magnitude << 13) + (112 << 23);
  const I subnormal = BitCast<I>(Convert<F>(magnitude) * 0x1p-24f);
  const I bits = magnitude < 0x400 ? subnormal : magnitude < 0x7c00 ? rebiased : rebiased | 0x7f800000;
  return BitCast<F>(half > 0x7fff ? bits | INT32_MIN : bits);
}

template <typename F, typename T>
HALFPIXEL_INLINE F LoadAsFloats(const T* source) {
  if constexpr (std::is_enum_v<T>) {
    const auto bits = LoadWidened<F>(reinterpret_cast<const uint16_t*>(source));
    if constexpr (std::is_same_v<T, Float16>) return HalfToFloat<F>(bits);
    return BitCast<F>(BitCast<Like<uint32_t, F>>(bits) << 16);
  } else if constexpr (sizeof(T) <= 2) {
    return Convert<F>(LoadWidened<F>(source));
  } else {
    return Convert<F>(Load<Like<T, F>>(source));
  }
}

void ToFloat(const void* input, ElementType type, Quantization quantization, int64_t length, float* output) {
  const float zero_point = quantization.zero_point, scale = quantization.scale;
  WithElements(input, type, [=](const auto* elements) {
    Sweep(length, [=](auto lanes, int64_t i) HALFPIXEL_INLINE_LAMBDA {
      Store(output + i, (LoadAsFloats<decltype(lanes)>(elements + i) - zero_point) * scale);
    });
  });
}

}  // namespace
}  // namespace halfpixel
