// Fixed-point sums of uint8 pixels by the dot products of AVX-512 VNNI.
// The sums of a weight's digits add up to the very bits of the 32-bit product.
#include "kernels/vector/byte_lanes.h"

namespace halfpixel {
namespace {

using Lanes = Vector<uint32_t, kLanes>;

static_assert(kLanes == kInterleavedByteRows && sizeof(Lanes) == kShortestDotRow);

HALFPIXEL_INLINE Lanes AddDot(Lanes sum, Lanes pixels, uint32_t digits) {
  return BitCast<Lanes>(
      _mm512_dpbusd_epi32(BitCast<__m512i>(sum), BitCast<__m512i>(pixels), _mm512_set1_epi32(digits)));
}

// Takes each 16 bytes from every fourth row.
HALFPIXEL_INLINE __m512i LoadRows(const uint8_t* const* rows, int64_t at) {
  __m512i quads = _mm512_maskz_broadcast_i32x4(0xffff, Load<__m128i>(rows[0] + at));
  quads = _mm512_mask_broadcast_i32x4(quads, 0x00f0, Load<__m128i>(rows[4] + at));
  quads = _mm512_mask_broadcast_i32x4(quads, 0x0f00, Load<__m128i>(rows[8] + at));
  return _mm512_mask_broadcast_i32x4(quads, 0xf000, Load<__m128i>(rows[12] + at));
}

template <bool kHigh>
HALFPIXEL_INLINE Lanes ZipLanes(Lanes a, Lanes b) {
  const auto x = BitCast<__m512i>(a), y = BitCast<__m512i>(b);
  return BitCast<Lanes>(kHigh ? _mm512_maskz_unpackhi_epi32(0xffff, x, y)
                              : _mm512_maskz_unpacklo_epi32(0xffff, x, y));
}

// Clamps to bytes, in the order that two rounds of ZipBytes undo.
HALFPIXEL_INLINE __m512i Packed(const Ints<kLanes> (&values)[4]) {
  const auto words = [&](int i) {
    return _mm512_packs_epi32(BitCast<__m512i>(values[i]), BitCast<__m512i>(values[i + 1]));
  };
  return _mm512_packus_epi16(words(0), words(2));
}

// A sum for each digit.
struct DigitSums {
  HALFPIXEL_INLINE void Add(Lanes pixels, const DotTap& tap) {
#pragma GCC unroll 3
    for (int digit = 0; digit < kDotDigits; ++digit)
      sums[digit] = AddDot(sums[digit], pixels, tap.digits[digit]);
  }

  HALFPIXEL_INLINE Ints<kLanes> Rounded() const {
    Lanes total = sums[0];
#pragma GCC unroll 3
    for (int digit = 1; digit < kDotDigits; ++digit) total += sums[digit] << 8 * digit;
    return Shifted(total, kByteWeightBits);
  }

  Lanes sums[kDotDigits] = {};
};

// The 16 bytes that are loaded from a row hold this many whole groups of four pixels of one channel.
template <int kChannels>
constexpr int kGroups = 4 / kChannels * kChannels;

// The shuffle that gives each of those groups a lane.
template <int kChannels>
struct Grouping {
  constexpr Grouping() : mask() {
    for (unsigned i = 0; i < sizeof mask; ++i) {
      const int group = i % 16 / 4, pixel = i % 4;
      mask[i] = ((group / kChannels * 4 + pixel) * kChannels + group % kChannels) % 16;
    }
  }
  uint8_t mask[sizeof(Lanes)];
};

template <int kChannels>
HALFPIXEL_INLINE void InterleaveTile(const uint8_t* const* rows, int64_t at, uint8_t* interleaved) {
  static constexpr Grouping<kChannels> kGrouping;
  const auto grouped = [=](int r) {
    return BitCast<Lanes>(_mm512_shuffle_epi8(LoadRows(rows + r, at), Load<__m512i>(kGrouping.mask)));
  };
  const Lanes tile[] = {grouped(0), grouped(1), grouped(2), grouped(3)};
  const Lanes low[] = {ZipLanes<false>(tile[0], tile[2]), ZipLanes<false>(tile[1], tile[3])};
  const Lanes high[] = {ZipLanes<true>(tile[0], tile[2]), ZipLanes<true>(tile[1], tile[3])};
  const Lanes groups[] = {ZipLanes<false>(low[0], low[1]), ZipLanes<true>(low[0], low[1]),
                          ZipLanes<false>(high[0], high[1]), ZipLanes<true>(high[0], high[1])};
#pragma GCC unroll 4
  for (int i = 0; i < kGroups<kChannels>; ++i) Store(interleaved + i * sizeof(Lanes), groups[i]);
}

template <typename Body>
HALFPIXEL_INLINE void WithChannels(int64_t channels, Body body) {
  static_assert(kMostDotChannels == 4);
  if (channels == 1) return body(std::integral_constant<int, 1>{});
  if (channels == 2) return body(std::integral_constant<int, 2>{});
  if (channels == 3) return body(std::integral_constant<int, 3>{});
  body(std::integral_constant<int, 4>{});
}

void Interleave(const uint8_t* const* rows, int64_t length, int64_t channels, uint8_t* interleaved) {
  WithChannels(channels, [=](auto count) HALFPIXEL_INLINE_LAMBDA {
    constexpr int kChannels = decltype(count)::value, kStep = 4 * kGroups<kChannels>;
    const auto target = [=](int64_t at) { return interleaved + at * kInterleavedByteRows; };
    int64_t at = 0;
    for (int row = 0; at + 16 <= length; at += kStep) {
      // Sixteen streams at once are too many for the processor's own prefetcher.
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) __builtin_prefetch(rows[row + i] + AtMost(at + 4 * kCacheLine, length - 1));
      row = (row + 4) % kInterleavedByteRows;
      InterleaveTile<kChannels>(rows, at, target(at));
    }
    // The last pixels are copied, so that no load passes the end of a row.
    uint8_t ends[kInterleavedByteRows][32] = {};
    const uint8_t* padded[kInterleavedByteRows];
    for (int r = 0; r < kInterleavedByteRows; ++r) {
      __builtin_memcpy(ends[r], rows[r] + at, length - at);
      padded[r] = ends[r];
    }
    for (int64_t i = 0; at + i < length; i += kStep) InterleaveTile<kChannels>(padded, i, target(at + i));
  });
}

void SumColumns(const uint8_t* input, const DotTap* taps, const int64_t* bounds, int64_t pixels,
                int64_t channels, void* output) {
  WithChannels(channels, [=](auto count) HALFPIXEL_INLINE_LAMBDA {
    constexpr int kChannels = decltype(count)::value;
    for (int64_t x = 0; x < pixels; ++x) {
      DigitSums sums[kChannels];
      for (const DotTap *tap = taps + bounds[x], *end = taps + bounds[x + 1]; tap != end; ++tap) {
        const uint8_t* source = input + tap->index * sizeof(Lanes) * kChannels;
#pragma GCC unroll 4
        for (int c = 0; c < kChannels; ++c) sums[c].Add(Load<Lanes>(source + c * sizeof(Lanes)), *tap);
      }
      Ints<kLanes> values[kChannels];
#pragma GCC unroll 4
      for (int c = 0; c < kChannels; ++c) values[c] = sums[c].Rounded();
      StoreClamped<kChannels>(static_cast<uint8_t*>(output) + x * kChannels * kInterleavedByteRows, values);
    }
  });
}

void SumRows(const void* const* rows, const DotTap* taps, int64_t tap_count, int64_t length,
             uint8_t* output) {
  for (int64_t next = 0; next < length; next += sizeof(Lanes)) {
    const int64_t at = AtMost<int64_t>(next, length - sizeof(Lanes));
    DigitSums sums[4];
    for (int64_t tap = 0; tap < tap_count; ++tap) {
      const auto row = [=](int i) {
        return Load<Lanes>(static_cast<const uint8_t*>(rows[tap * kDotWidth + i]) + at);
      };
      const Lanes even[] = {ZipBytes<false>(row(0), row(2)), ZipBytes<true>(row(0), row(2))};
      const Lanes odd[] = {ZipBytes<false>(row(1), row(3)), ZipBytes<true>(row(1), row(3))};
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        sums[2 * half].Add(ZipBytes<false>(even[half], odd[half]), taps[tap]);
        sums[2 * half + 1].Add(ZipBytes<true>(even[half], odd[half]), taps[tap]);
      }
    }
    Store(output + at, Packed({sums[0].Rounded(), sums[1].Rounded(), sums[2].Rounded(), sums[3].Rounded()}));
  }
}

}  // namespace

extern const DotKernels HALFPIXEL_KERNELS;
const DotKernels HALFPIXEL_KERNELS = {Interleave, SumColumns, SumRows};

}  // namespace halfpixel
