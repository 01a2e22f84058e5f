// Weighted sums of rows and of pixels, and the interleaving that makes narrow pixels wide.
#pragma once

#include "kernels/vector/convert_rows.h"

namespace halfpixel {
namespace {

// Bytes. A sum reads from too many rows at once for the processor's own prefetcher.
constexpr int kRowAhead = 8 * kCacheLine;

// Sums kCount adjacent vectors at once. Each sum must go in tap order, so only that hides the additions'
// latency.
template <typename F, int kCount, int kAhead = 0, typename T>
HALFPIXEL_INLINE void SumVectors(const T* input, int64_t stride, const Tap* tap, const Tap* end, float gain,
                                 float* output) {
  constexpr int kWidth = sizeof(F) / sizeof(float);
  F sums[kCount] = {};
  for (; tap != end; ++tap) {
    const T* source = input + tap->index * stride;
    if constexpr (kAhead > 0) {
#pragma GCC unroll 8
      for (unsigned at = 0; at < kCount * kWidth * sizeof(T); at += kCacheLine) Prefetch(source, kAhead + at);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) sums[i] += LoadAsFloats<F>(source + i * kWidth) * tap->weight;
  }
#pragma GCC unroll 8
  for (int i = 0; i < kCount; ++i) Store(output + i * kWidth, sums[i] * gain);
}

template <int kAhead = 0, typename T>
HALFPIXEL_INLINE void SumSpan(const T* input, int64_t stride, const Tap* taps, const Tap* end, float gain,
                              int64_t length, float* output) {
  // The rarer types get less code.
  constexpr int kBlock = std::is_same_v<T, float> || std::is_same_v<T, uint8_t> ? 8 : 2;
  int64_t done = 0;
  for (; done + kBlock * kLanes <= length; done += kBlock * kLanes) {
    SumVectors<Floats<kLanes>, kBlock, kAhead>(input + done, stride, taps, end, gain, output + done);
  }
  if (done == length) return;
  if (done > 0 && length - done < kLanes) done = length - kLanes;
  Sweep(length - done, [=](auto lanes, int64_t i) HALFPIXEL_INLINE_LAMBDA {
    SumVectors<decltype(lanes), 1>(input + done + i, stride, taps, end, gain, output + done + i);
  });
}

void SumRows(const void* input, ElementType type, int64_t stride, const Tap* taps, int64_t tap_count,
             float gain, int64_t length, float* output) {
  WithElements(input, type, [=](const auto* elements) {
    SumSpan<kRowAhead>(elements, stride, taps, taps + tap_count, gain, length, output);
  });
}

void SumColumns(const float* input, const Tap* taps, const int64_t* bounds, float gain, int64_t pixels,
                int64_t channels, float* output) {
  constexpr int kWidth = sizeof(Quads) / sizeof(float);
  const auto sum_fixed = [=](auto fixed) {
    constexpr int kChannels = decltype(fixed)::value;
    for (int64_t x = 0; x < pixels; ++x) {
      SumVectors<Quads, kChannels / kWidth>(input, kChannels, taps + bounds[x], taps + bounds[x + 1], gain,
                                            output + x * kChannels);
    }
  };
  // Interleaved rows of one to four channels.
  if (channels == 8) return sum_fixed(std::integral_constant<int, 8>{});
  if (channels == 16) return sum_fixed(std::integral_constant<int, 16>{});
  if (channels == 24) return sum_fixed(std::integral_constant<int, 24>{});
  if (channels == 32) return sum_fixed(std::integral_constant<int, 32>{});
  for (int64_t x = 0; x < pixels; ++x) {
    SumSpan(input, channels, taps + bounds[x], taps + bounds[x + 1], gain, channels, output + x * channels);
  }
}

// Transposes 4 by 4 floats, in each quad.
HALFPIXEL_INLINE void Transpose(Quads (&rows)[4]) {
#if defined(__AVX2__)
  const auto low = [](Quads a, Quads b) -> Quads { return _mm256_unpacklo_ps(a, b); };
  const auto high = [](Quads a, Quads b) -> Quads { return _mm256_unpackhi_ps(a, b); };
#else
  const auto low = [](Quads a, Quads b) { return Quads{a[0], b[0], a[1], b[1]}; };
  const auto high = [](Quads a, Quads b) { return Quads{a[2], b[2], a[3], b[3]}; };
#endif
  const Quads even_low = low(rows[0], rows[2]), even_high = high(rows[0], rows[2]);
  const Quads odd_low = low(rows[1], rows[3]), odd_high = high(rows[1], rows[3]);
  rows[0] = low(even_low, odd_low);
  rows[1] = high(even_low, odd_low);
  rows[2] = low(even_high, odd_high);
  rows[3] = high(even_high, odd_high);
}

void Interleave(const float* const* row_pointers, int64_t length, float* interleaved) {
  const float* rows[kInterleavedRows];
  __builtin_memcpy(rows, row_pointers, sizeof rows);
  int64_t i = 0;
  for (; i + 4 <= length; i += 4) {
    for (int first = 0; first < kInterleavedRows; first += 4 * kQuads) {
      Quads tile[4];
      for (int r = 0; r < 4; ++r)
        tile[r] = LoadQuads([&](int quad) { return rows[first + 4 * quad + r] + i; });
      Transpose(tile);
      for (int c = 0; c < 4; ++c) Store(interleaved + (i + c) * kInterleavedRows + first, tile[c]);
    }
  }
  for (; i < length; ++i) {
    for (int r = 0; r < kInterleavedRows; ++r) interleaved[i * kInterleavedRows + r] = row_pointers[r][i];
  }
}

void Deinterleave(const float* interleaved, int64_t length, float* const* row_pointers) {
  constexpr int kWidth = 4 * kQuads;
  const int64_t whole = length - length % kWidth;
  // Four rows at a time: more streams of stores than that are slow.
  for (int first = 0; first < kInterleavedRows; first += 4) {
    float* rows[4];
    __builtin_memcpy(rows, row_pointers + first, sizeof rows);
    for (int64_t i = 0; i < whole; i += kWidth) {
      Quads tile[4];
      for (int c = 0; c < 4; ++c) {
        tile[c] =
            LoadQuads([&](int quad) { return interleaved + (i + 4 * quad + c) * kInterleavedRows + first; });
      }
      Transpose(tile);
      for (int r = 0; r < 4; ++r) Store(rows[r] + i, tile[r]);
    }
  }
  for (int64_t i = whole; i < length; ++i) {
    for (int r = 0; r < kInterleavedRows; ++r) row_pointers[r][i] = interleaved[i * kInterleavedRows + r];
  }
}

}  // namespace
}  // namespace halfpixel
