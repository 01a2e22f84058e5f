// Weighted sums of uint8 rows and pixels, and the interleaving that gives each lane of a vector its own row.
#pragma once

#include "kernels/vector/byte_lanes.h"
#include "kernels/vector/convert_rows.h"

namespace halfpixel {
namespace {

// Vectors that hold one value of each interleaved row.
constexpr int kParts = kInterleavedByteRows / kLanes;
// Columns that are transposed at once.
constexpr int kTileBytes = sizeof(Quads);

// Transposes 16 by 16 bytes, in each quad.
HALFPIXEL_INLINE void TransposeBytes(Quads (&tile)[16]) {
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Quads zipped[16];
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      zipped[2 * i] = ZipBytes<false>(tile[i], tile[i + 8]);
      zipped[2 * i + 1] = ZipBytes<true>(tile[i], tile[i + 8]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) tile[i] = zipped[i];
  }
}

void InterleaveBytes(const uint8_t* const* rows, int64_t length, uint8_t* interleaved) {
  if (length < kTileBytes) {
    for (int64_t i = 0; i < 16 * length; ++i) interleaved[i] = rows[i % 16][i / 16];
    return;
  }
  for (int64_t next = 0; next < length; next += kTileBytes) {
    const int64_t i = AtMost(next, length - kTileBytes);
    // Sixteen streams at once are too many for the processor's own prefetcher.
    const int64_t ahead = AtMost(i + 4 * kCacheLine, length - 1);
    Quads tile[16];
#pragma GCC unroll 16
    for (int r = 0; r < 16; ++r) {
      __builtin_prefetch(rows[r] + ahead);
      tile[r] = Load<Quads>(rows[r] + i);
    }
    TransposeBytes(tile);
#pragma GCC unroll 16
    for (int c = 0; c < 16; ++c)
      StoreQuads(tile[c], [&](int quad) { return interleaved + (i + 16 * quad + c) * 16; });
  }
}

void DeinterleaveBytes(const uint8_t* interleaved, int64_t length, uint8_t* const* rows) {
  if (length < kTileBytes) {
    for (int64_t i = 0; i < 16 * length; ++i) rows[i % 16][i / 16] = interleaved[i];
    return;
  }
  for (int64_t next = 0; next < length; next += kTileBytes) {
    const int64_t i = AtMost(next, length - kTileBytes);
    Quads tile[16];
#pragma GCC unroll 16
    for (int c = 0; c < 16; ++c)
      tile[c] = LoadQuads([&](int quad) { return interleaved + (i + 16 * quad + c) * 16; });
    TransposeBytes(tile);
#pragma GCC unroll 16
    for (int r = 0; r < 16; ++r) Store(rows[r] + i, tile[r]);
  }
}

// Integer sums are unsigned, so that hostile weights make them wrap.
template <ByteArithmetic kOrder, typename F>
using SumOf = std::conditional_t<kOrder == ByteArithmetic::kFloat, F, Like<uint32_t, F>>;

template <typename Sum>
HALFPIXEL_INLINE Sum LoadBytesAs(const uint8_t* source) {
#if defined(__AVX512F__)
  if constexpr (sizeof(Sum) == 64)
    return Convert<Sum>(BitCast<Ints<16>>(_mm512_maskz_cvtepu8_epi32(0xffff, Load<__m128i>(source))));
#endif
  return Convert<Sum>(LoadWidened<Like<float, Sum>>(source));
}

template <typename Sum>
HALFPIXEL_INLINE Sum WeightOf(const ByteTap& tap) {
  return BitCast<Sum>(Splat<Like<uint32_t, Sum>>(tap.weight));
}

// Clamped to 0..255, and rounded with ties to even by an addition that leaves no fraction. NaN gives 0.
template <typename F>
HALFPIXEL_INLINE Like<int32_t, F> RoundedToByte(F value) {
  const F clamped = AtMost(AtLeast(value, F{}), Splat<F>(255.0f));
  return BitCast<Like<int32_t, F>>(clamped + 0x1p23f) & 0xff;
}

// The output's values from `offset` on, from their sums. They are yet to be clamped.
template <ByteArithmetic kOrder, typename Sum>
HALFPIXEL_INLINE Like<int32_t, Sum> Finished(Sum sum, const ByteEnding& ending, int64_t offset) {
  using F = Like<float, Sum>;
  using U = Like<uint32_t, Sum>;
  if constexpr (kOrder == ByteArithmetic::kStored) {
    return Shifted(sum, kByteWeightBits);
  } else if constexpr (kOrder == ByteArithmetic::kFloat) {
    return RoundedToByte(sum);
  } else if constexpr (kOrder == ByteArithmetic::kWide || kOrder == ByteArithmetic::kTruncated) {
    constexpr int kBits = kOrder == ByteArithmetic::kWide ? kByteWeightBits : 2;
    if (ending.columns == nullptr) return Shifted(sum, kBits);
    return Shifted(sum, kBits, Load<U>(ending.columns + offset) | ending.row);
  } else {
    const U count = AtLeast(Load<U>(ending.columns + offset) * ending.row, Splat<U>(1u));
    if constexpr (kOrder == ByteArithmetic::kMeanFixedPoint) {
      const U reciprocal = BitCast<U>(Convert<Like<int32_t, F>>(0x1p24f / Convert<F>(count)));
      return BitCast<Like<int32_t, F>>((sum + (count >> 1)) * reciprocal >> 24);
    } else {
      const F total = Convert<F>(sum);
      return RoundedToByte(count == ending.area ? total * ending.gain : total / Convert<F>(count));
    }
  }
}

template <ByteArithmetic kOrder, typename F, int kCount>
HALFPIXEL_INLINE void SumByteVectors(const void* const* rows, const ByteTap* taps, int64_t tap_count,
                                     const ByteEnding& ending, int64_t offset, uint8_t* output) {
  using Sum = SumOf<kOrder, F>;
  constexpr int kWidth = sizeof(F) / sizeof(float);
  Sum sums[kCount] = {};
  for (int64_t tap = 0; tap < tap_count; ++tap) {
    const Sum weight = WeightOf<Sum>(taps[tap]);
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) {
      const int64_t at = offset + i * kWidth;
      if constexpr (kOrder == ByteArithmetic::kStored) {
        sums[i] += LoadBytesAs<Sum>(static_cast<const uint8_t*>(rows[tap]) + at) * weight;
      } else if constexpr (kOrder == ByteArithmetic::kTruncated) {
        sums[i] += (Load<Sum>(static_cast<const float*>(rows[tap]) + at) >> 4) * weight >> 16;
      } else {
        sums[i] += Load<Sum>(static_cast<const float*>(rows[tap]) + at) * weight;
      }
    }
  }
  Like<int32_t, F> values[kCount];
#pragma GCC unroll 8
  for (int i = 0; i < kCount; ++i) values[i] = Finished<kOrder>(sums[i], ending, offset + i * kWidth);
  StoreClamped<kCount>(output + offset, values);
}

template <ByteArithmetic kOrder>
void SumByteRows(const void* const* rows, const ByteTap* taps, int64_t tap_count, ByteEnding ending,
                 int64_t length, uint8_t* output) {
  constexpr int kBlock = 4;
  if (length < kBlock * kLanes) {
    return Sweep(length, [&](auto lanes, int64_t i) HALFPIXEL_INLINE_LAMBDA {
      SumByteVectors<kOrder, decltype(lanes), 1>(rows, taps, tap_count, ending, i, output);
    });
  }
  for (int64_t next = 0; next < length; next += kBlock * kLanes) {
    const int64_t offset = AtMost(next, length - kBlock * kLanes);
    SumByteVectors<kOrder, Floats<kLanes>, kBlock>(rows, taps, tap_count, ending, offset, output);
  }
}

// Sums kCount adjacent channels of one pixel, in every interleaved row, into the output's elements from `at`.
template <ByteArithmetic kOrder, int kCount>
HALFPIXEL_INLINE void SumChannels(const uint8_t* input, int64_t channels, const ByteTap* tap,
                                  const ByteTap* end, int64_t at, int64_t length, void* output) {
  using Sum = SumOf<kOrder, Floats<kLanes>>;
  constexpr int kVectors = kCount * kParts;
  Sum sums[kVectors] = {};
  for (; tap != end; ++tap) {
    const uint8_t* source = input + tap->index * channels * kInterleavedByteRows;
    const Sum weight = WeightOf<Sum>(*tap);
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) sums[i] += LoadBytesAs<Sum>(source + i * kLanes) * weight;
  }
  if constexpr (kOrder == ByteArithmetic::kStored) {
    Ints<kLanes> values[kVectors];
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) values[i] = Shifted(sums[i], kByteWeightBits);
    StoreClamped<kVectors>(static_cast<uint8_t*>(output) + at * kInterleavedByteRows, values);
  } else {
    constexpr int kPiece = kLanes < kInterleavedRows ? kLanes : kInterleavedRows;
#pragma GCC unroll 16
    for (int lane = 0; lane < kVectors * kLanes; lane += kPiece) {
      const int channel = lane / kInterleavedByteRows, row = lane % kInterleavedByteRows;
      const Sum sum = sums[lane / kLanes];
      Store(static_cast<float*>(output) +
                (row / kInterleavedRows * length + at + channel) * kInterleavedRows + row % kInterleavedRows,
            Load<Floats<kPiece>>(reinterpret_cast<const char*>(&sum) + lane % kLanes * sizeof(float)));
    }
  }
}

template <ByteArithmetic kOrder>
void SumByteColumns(const uint8_t* input, const ByteTap* taps, const int64_t* bounds, int64_t pixels,
                    int64_t channels, void* output) {
  const auto sum_all = [=](auto group, int64_t stride) HALFPIXEL_INLINE_LAMBDA {
    constexpr int kCount = decltype(group)::value;
    for (int64_t x = 0; x < pixels; ++x) {
      for (int64_t c = 0; c < stride; c += kCount) {
        SumChannels<kOrder, kCount>(input + c * kInterleavedByteRows, stride, taps + bounds[x],
                                    taps + bounds[x + 1], x * stride + c, pixels * stride, output);
      }
    }
  };
  if (channels == 1) return sum_all(std::integral_constant<int, 1>{}, 1);
  if (channels == 3) return sum_all(std::integral_constant<int, 3>{}, 3);
  if (channels % 2 == 0) return sum_all(std::integral_constant<int, 2>{}, channels);
  sum_all(std::integral_constant<int, 1>{}, channels);
}

// Every order that keeps integer sums has the same horizontal pass.
template <ByteArithmetic kOrder, ByteArithmetic kHorizontal = ByteArithmetic::kWide>
constexpr ByteKernels kBytes = {SumByteColumns<kHorizontal>, SumByteRows<kOrder>};

}  // namespace
}  // namespace halfpixel
