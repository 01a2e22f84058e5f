// The loops of BilinearKernels, for any order of arithmetic.
#pragma once

#include "kernels/row_kernels.h"
#include "kernels/vector/arithmetic.h"
#include "kernels/vector/quantize_rows.h"

namespace halfpixel {
namespace {

using QuadBytes = Vector<uint8_t, sizeof(Quads)>;

struct SamplePair {
  Quads left;
  Quads right;
};

// Reads narrow pixels, kQuads groups at a time. It holds copies, which the loops' stores cannot alias.
template <bool kBytes, bool kShared>
class GroupReader {
 public:
  explicit GroupReader(const BilinearColumns& columns)
      : plan_(columns.shuffles),
        fractions_(columns.group_fractions),
        flip_(columns.type == ElementType::kInt8 ? 128 : 0),
        zero_((1 << 23) + flip_ + columns.quantization.zero_point),
        scale_(columns.quantization.scale),
        scaled_(scale_ != 1) {}

  int64_t groups() const { return plan_.groups; }

  HALFPIXEL_INLINE SamplePair Read(const void* row, int64_t group) const {
    const QuadBytes left_windows = Windows(row, 0, group);
    const SamplePair pair{Pick(left_windows, 0, group),
                          Pick(kShared ? left_windows : Windows(row, 1, group), 1, group)};
    if (kBytes && __builtin_expect(scaled_, false)) return {pair.left * scale_, pair.right * scale_};
    return pair;
  }

  HALFPIXEL_INLINE Quads Fractions(int64_t group) const { return Load<Quads>(fractions_ + group * 4); }

  HALFPIXEL_INLINE void Put(Quads values, int64_t group, float* row) const {
    if (plan_.dense) return Store(row + group * 4, values);
    StoreQuads(values,
               [&](int quad) { return reinterpret_cast<std::byte*>(row) + plan_.targets[group + quad]; });
  }

 private:
  HALFPIXEL_INLINE QuadBytes Windows(const void* row, int tap, int64_t group) const {
    const auto* bytes = static_cast<const std::byte*>(row);
    return BitCast<QuadBytes>(LoadQuads([&](int quad) { return bytes + plan_.sources[tap][group + quad]; }));
  }

  HALFPIXEL_INLINE Quads Pick(QuadBytes windows, int tap, int64_t group) const {
    const QuadBytes picked = ShuffleBytes(windows, Load<QuadBytes>(plan_.masks[tap] + group * kShuffleBytes));
    if constexpr (!kBytes) return BitCast<Quads>(picked);
    // A byte in the low bits of 2^23 adds its value to it. Flipping its top bit adds 128 to a signed one.
    return BitCast<Quads>(BitCast<Like<int32_t, Quads>>(picked) ^ (BitCast<int32_t>(0x1p23f) | flip_)) -
           zero_;
  }

  const Shuffles plan_;
  const float* const fractions_;
  const int32_t flip_;
  const float zero_;
  const float scale_;
  const bool scaled_;
};

// Calls visit(reader, group) for every kQuads groups.
template <typename Visit>
HALFPIXEL_INLINE void ForEachGroup(const BilinearColumns& columns, Visit visit) {
  const auto run = [=](const auto reader) HALFPIXEL_INLINE_LAMBDA {
    for (int64_t group = 0; group < reader.groups(); group += kQuads) visit(reader, group);
  };
  const bool shared = columns.shuffles.shared;
  if (columns.type == ElementType::kFloat32) {
    shared ? run(GroupReader<false, true>(columns)) : run(GroupReader<false, false>(columns));
  } else {
    shared ? run(GroupReader<true, true>(columns)) : run(GroupReader<true, false>(columns));
  }
}

template <typename Order>
void InterpolateWide(const float* top, const float* bottom, const BilinearColumns columns, float row_fraction,
                     bool stream, float* output) {
  const int64_t channels = columns.channels;
  if (channels < kWideChannels) __builtin_unreachable();
  stream &= channels * sizeof(float) % kCacheLine == 0 && ElementsBeforeLine(output) == 0;
  for (int64_t x = 0; x < columns.pixels; ++x, output += channels) {
    const int32_t left = columns.offsets[2 * x], right = columns.offsets[2 * x + 1];
    const float *a00 = top + left, *a01 = top + right, *a10 = bottom + left, *a11 = bottom + right;
    const float fx = columns.fractions[x];
    const auto mix = [=](auto lanes, int64_t c) HALFPIXEL_INLINE_LAMBDA {
      using F = decltype(lanes);
      return Order::Mix(Load<F>(a00 + c), Load<F>(a01 + c), Load<F>(a10 + c), Load<F>(a11 + c), Splat<F>(fx),
                        Splat<F>(row_fraction));
    };
    if (stream) {
      for (int64_t c = 0; c < channels; c += kLanes) Stream(output + c, mix(Floats<kLanes>{}, c));
    } else {
      Fill(output, channels, false, mix);
    }
  }
}

// For one channel, shrunk so far that a shuffle would yield a single sample.
template <typename Order>
void InterpolateSparse(const float* top, const float* bottom, const BilinearColumns columns,
                       float row_fraction, float* output) {
  using F = Floats<4>;
  for (int64_t next = 0; next < columns.pixels; next += 4) {
    const int64_t x = AtMost(next, columns.pixels - 4);
    const auto gather = [&](const float* row, int tap) HALFPIXEL_INLINE_LAMBDA {
      const int32_t* offsets = columns.offsets + 2 * x + tap;
      return F{row[offsets[0]], row[offsets[2]], row[offsets[4]], row[offsets[6]]};
    };
    Store(output + x, Order::Mix(gather(top, 0), gather(top, 1), gather(bottom, 0), gather(bottom, 1),
                                 Load<F>(columns.fractions + x), Splat<F>(row_fraction)));
  }
}

template <typename Order>
void Interpolate(const void* top, const void* bottom, const BilinearColumns& columns, float row_fraction,
                 bool stream, float* output) {
  const auto *top_floats = static_cast<const float*>(top), *bottom_floats = static_cast<const float*>(bottom);
  if (columns.channels >= kWideChannels) {
    return InterpolateWide<Order>(top_floats, bottom_floats, columns, row_fraction, stream, output);
  }
  if (columns.channels == 1 && columns.type == ElementType::kFloat32 && columns.pixels >= 4 &&
      2 * columns.shuffles.groups > columns.pixels) {
    return InterpolateSparse<Order>(top_floats, bottom_floats, columns, row_fraction, output);
  }
  ForEachGroup(columns, [=](const auto& reader, int64_t group) HALFPIXEL_INLINE_LAMBDA {
    const SamplePair upper = reader.Read(top, group), lower = reader.Read(bottom, group);
    const Quads fx = reader.Fractions(group), fy = Splat<Quads>(row_fraction);
    reader.Put(Order::Mix(upper.left, upper.right, lower.left, lower.right, fx, fy), group, output);
  });
}

template <typename Order>
void SampleWide(const float* row, const BilinearColumns columns, float* samples) {
  if (columns.channels < kWideChannels) __builtin_unreachable();
  for (int64_t x = 0; x < columns.pixels; ++x, samples += columns.channels) {
    const float *left = row + columns.offsets[2 * x], *right = row + columns.offsets[2 * x + 1];
    const float fx = columns.fractions[x];
    Sweep(columns.channels, [=](auto lanes, int64_t c) HALFPIXEL_INLINE_LAMBDA {
      using F = decltype(lanes);
      if constexpr (Order::kSeparable) {
        Store(samples + c, Order::Horizontal(Load<F>(left + c), Load<F>(right + c), Splat<F>(fx)));
      } else {
        Store(samples + c, Load<F>(left + c));
        Store(samples + columns.stride + c, Load<F>(right + c));
      }
    });
  }
}

template <typename Order>
void Sample(const void* row, const BilinearColumns& columns, float* samples) {
  if (columns.channels >= kWideChannels)
    return SampleWide<Order>(static_cast<const float*>(row), columns, samples);
  const int64_t stride = columns.stride;
  ForEachGroup(columns, [=](const auto& reader, int64_t group) HALFPIXEL_INLINE_LAMBDA {
    const SamplePair pair = reader.Read(row, group);
    if constexpr (Order::kSeparable) {
      reader.Put(Order::Horizontal(pair.left, pair.right, reader.Fractions(group)), group, samples);
    } else {
      reader.Put(pair.left, group, samples);
      reader.Put(pair.right, group, samples + stride);
    }
  });
}

// The function of (F{}, offset) that mixes two rows of samples.
template <typename Order>
HALFPIXEL_INLINE auto Combiner(const float* top, const float* bottom, const BilinearColumns& columns,
                               float row_fraction) {
  const int64_t stride = columns.stride;
  const float* fractions = columns.element_fractions;
  return [=](auto lanes, int64_t i) HALFPIXEL_INLINE_LAMBDA {
    using F = decltype(lanes);
    const F fy = Splat<F>(row_fraction);
    if constexpr (Order::kSeparable) {
      return Order::Vertical(Load<F>(top + i), Load<F>(bottom + i), fy);
    } else {
      return Order::Mix(Load<F>(top + i), Load<F>(top + stride + i), Load<F>(bottom + i),
                        Load<F>(bottom + stride + i), Load<F>(fractions + i), fy);
    }
  };
}

template <typename Order>
void Combine(const float* top, const float* bottom, const BilinearColumns& columns, float row_fraction,
             bool stream, float* output) {
  Fill(output, columns.pixels * columns.channels, stream,
       Combiner<Order>(top, bottom, columns, row_fraction));
}

template <typename Order>
void CombineToBytes(const float* top, const float* bottom, const BilinearColumns& columns, float row_fraction,
                    const Quantizer& quantizer, void* output) {
  FillRounded(static_cast<uint8_t*>(output), columns.pixels * columns.channels, quantizer,
              Combiner<Order>(top, bottom, columns, row_fraction));
}

template <typename Order>
constexpr BilinearKernels kBilinear = {Interpolate<Order>, Sample<Order>, Combine<Order>,
                                       CombineToBytes<Order>, Order::kSeparable};

}  // namespace
}  // namespace halfpixel
