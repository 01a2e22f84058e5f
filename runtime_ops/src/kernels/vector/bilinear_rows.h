// The loops of BilinearKernels, for any order of arithmetic.
#pragma once

#include "kernels/row_kernels.h"
#include "kernels/vector/arithmetic.h"

namespace halfpixel {
namespace {

using QuadBytes = Vector<uint8_t, sizeof(Quads)>;

// `decode` turns shuffled bytes into floats.
template <typename Order, typename Decode>
HALFPIXEL_INLINE void SampleWith(Decode decode, const std::byte* row, const Shuffles plan,
                                 const float* group_fractions, float* samples, int64_t stride) {
  for (int64_t group = 0; group < plan.groups; group += kQuads) {
    const auto pick = [&](int tap) HALFPIXEL_INLINE_LAMBDA {
      const Quads windows = LoadQuads([&](int quad) { return row + plan.sources[tap][group + quad]; });
      const auto mask = Load<QuadBytes>(plan.masks[tap] + group * kShuffleBytes);
      return decode(ShuffleBytes(BitCast<QuadBytes>(windows), mask));
    };
    const int32_t targets[] = {plan.targets[group], plan.targets[group + kQuads - 1]};
    const auto put = [&](float* target, Quads values) HALFPIXEL_INLINE_LAMBDA {
      StoreQuads(values, [&](int quad) { return reinterpret_cast<std::byte*>(target) + targets[quad]; });
    };
    const Quads left = pick(0), right = pick(1);
    if constexpr (Order::kSeparable) {
      put(samples, Order::Horizontal(left, right, Load<Quads>(group_fractions + group * 4)));
    } else {
      put(samples, left);
      put(samples + stride, right);
    }
  }
}

template <typename Order>
void Sample(const SourceRow& source, const Shuffles& shuffles, const float* group_fractions, float* samples,
            int64_t stride) {
  const auto run = [&](auto decode) HALFPIXEL_INLINE_LAMBDA {
    SampleWith<Order>(decode, static_cast<const std::byte*>(source.data), shuffles, group_fractions, samples,
                      stride);
  };
  if (source.type == ElementType::kFloat32) return run([](QuadBytes bytes) { return BitCast<Quads>(bytes); });

  // A byte in the low bits of 2^23 adds its value to it. Flipping its top bit adds 128 to a signed one.
  const int32_t flip = source.type == ElementType::kInt8 ? 128 : 0;
  const int32_t bits = BitCast<int32_t>(0x1p23f) | flip;
  const float zero = (1 << 23) + flip + source.quantization.zero_point, scale = source.quantization.scale;
  const auto centre = [=](QuadBytes bytes) {
    return BitCast<Quads>(BitCast<Like<int32_t, Quads>>(bytes) ^ bits) - zero;
  };
  if (scale == 1) return run(centre);
  run([=](QuadBytes bytes) { return centre(bytes) * scale; });
}

template <typename Order>
void Combine(const float* top, const float* bottom, int64_t stride, const float* column_fractions,
             float row_fraction, int64_t length, float* output) {
  Sweep(length, [=](auto lanes, int64_t i) HALFPIXEL_INLINE_LAMBDA {
    using F = decltype(lanes);
    const F fy = Splat<F>(row_fraction);
    if constexpr (Order::kSeparable) {
      Store(output + i, Order::Vertical(Load<F>(top + i), Load<F>(bottom + i), fy));
    } else {
      Store(output + i, Order::Mix(Load<F>(top + i), Load<F>(top + stride + i), Load<F>(bottom + i),
                                   Load<F>(bottom + stride + i), Load<F>(column_fractions + i), fy));
    }
  });
}

template <typename Order>
void Interpolate(const float* top, const float* bottom, const int32_t* offsets, const float* column_fractions,
                 float row_fraction, int64_t pixels, int64_t channels, float* output) {
  if (channels < kWideChannels) __builtin_unreachable();
  for (int64_t x = 0; x < pixels; ++x, output += channels) {
    const float *a00 = top + offsets[2 * x], *a01 = top + offsets[2 * x + 1];
    const float *a10 = bottom + offsets[2 * x], *a11 = bottom + offsets[2 * x + 1];
    const float fx = column_fractions[x];
    Sweep(channels, [=](auto lanes, int64_t c) HALFPIXEL_INLINE_LAMBDA {
      using F = decltype(lanes);
      Store(output + c, Order::Mix(Load<F>(a00 + c), Load<F>(a01 + c), Load<F>(a10 + c), Load<F>(a11 + c),
                                   Splat<F>(fx), Splat<F>(row_fraction)));
    });
  }
}

template <typename Order>
constexpr BilinearKernels kBilinear = {Sample<Order>, Combine<Order>, Interpolate<Order>};

}  // namespace
}  // namespace halfpixel
