// The orders of arithmetic of a bilinear resize, on any vector of floats F.
//
// A separable one mixes left and right with Horizontal, then two such results with Vertical. The others need
// all four samples at once.
#pragma once

#include "kernels/vector/simd.h"

namespace halfpixel {
namespace {

template <typename Passes>
struct Separable : Passes {
  static constexpr bool kSeparable = true;

  template <typename F>
  static HALFPIXEL_INLINE F Mix(F a00, F a01, F a10, F a11, F fx, F fy) {
    return Convert<F>(
        Passes::Vertical(Passes::Horizontal(a00, a01, fx), Passes::Horizontal(a10, a11, fx), fy));
  }
};

struct LerpPasses {
  template <typename F>
  static HALFPIXEL_INLINE F Horizontal(F a, F b, F fraction) {
    return a + (b - a) * fraction;
  }
  template <typename F>
  static HALFPIXEL_INLINE F Vertical(F a, F b, F fraction) {
    return Horizontal(a, b, fraction);
  }
};
using Lerp = Separable<LerpPasses>;

struct BlendPasses {
  template <typename F>
  static HALFPIXEL_INLINE F Horizontal(F a, F b, F fraction) {
    return fraction * b + (1.0f - fraction) * a;
  }
  template <typename F>
  static HALFPIXEL_INLINE F Vertical(F a, F b, F fraction) {
    return Horizontal(a, b, fraction);
  }
};
using Blend = Separable<BlendPasses>;

struct Corners {
  static constexpr bool kSeparable = false;

  template <typename F>
  static HALFPIXEL_INLINE F Mix(F a00, F a01, F a10, F a11, F fx, F fy) {
    const F gx = 1.0f - fx, gy = 1.0f - fy;
    return a00 * gy * gx + a10 * fy * gx + a01 * gy * fx + a11 * fy * fx + 0.0f;
  }
};

struct FusedCorners {
  static constexpr bool kSeparable = false;

  template <typename F>
  static HALFPIXEL_INLINE F Mix(F a00, F a01, F a10, F a11, F fx, F fy) {
    const F gx = 1.0f - fx, gy = 1.0f - fy;
    return Fma(a11, fx * fy, Fma(a10, gx * fy, Fma(a00, gx * gy, a01 * (fx * gy))));
  }
};

// Doubles hold the integer sum exactly. The result is rounded already, and far past int16 where it is
// clamped.
struct FixedPoint {
  static constexpr bool kSeparable = false;

  template <typename F>
  static HALFPIXEL_INLINE F Mix(F a00, F a01, F a10, F a11, F fx, F fy) {
    using D = Like<double, F>;
    const D sum = Lerp::Mix(Convert<D>(a00), Convert<D>(a01), Convert<D>(a10), Convert<D>(a11),
                            Convert<D>(fx), Convert<D>(fy));
    // The sum is a multiple of 2^-20, so the nudge moves only ties. Adding 1.5 * 2^52 drops the fraction.
    const F nudge = Convert<F>(sum) < 0.0f ? Splat<F>(-0x1p-21f) : Splat<F>(0x1p-21f);
    return Convert<F>(sum + Convert<D>(nudge) + 0x1.8p52 - 0x1.8p52);
  }
};

// The horizontal pass is exact in float32. It hands on int32 multiples of 2^-10 in the floats' bits.
struct FixedPoint32Passes {
  template <typename F>
  static HALFPIXEL_INLINE F Horizontal(F a, F b, F fraction) {
    return BitCast<F>(Convert<Like<int32_t, F>>(Lerp::Horizontal(a, b, fraction) * 1024.0f));
  }
  template <typename F>
  static HALFPIXEL_INLINE Like<int32_t, F> Vertical(F a, F b, F fraction) {
    using I = Like<int32_t, F>;
    const I top = BitCast<I>(a), bottom = BitCast<I>(b);
    const I sum = top * 1024 + (bottom - top) * Convert<I>(fraction * 1024.0f);
    return (sum + (1 << 19) + (sum >> 31)) >> 20;
  }
};
using FixedPoint32 = Separable<FixedPoint32Passes>;

}  // namespace
}  // namespace halfpixel
