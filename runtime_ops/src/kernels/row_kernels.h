// The inner loops, each over one row. vector/ implements them, and is compiled once for each vector path.
// This header holds plain data only: an inline function here could be linked from the wrong path's build.
// No loop reads or writes outside the ranges that it is given, unless its comment says so.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/element.h"

namespace halfpixel {

// Pixels with this many channels fill vectors on their own. Narrower ones are shuffled or interleaved.
constexpr int kWideChannels = 8;
// How many rows of narrow pixels a separable filter interleaves.
constexpr int kInterleavedRows = 8;
constexpr int kShuffleBytes = 16;

// How four samples and two fractions become one value. docs/ops.md has the formulas.
enum class Arithmetic {
  kLerp,
  kBlend,
  kCorners,
  kFusedCorners,
  kFixedPoint,
  kFixedPoint32,  // The same result in 32 bits, for 8-bit samples that are not extrapolated.
};
constexpr int kArithmeticCount = 6;

enum class Rounding { kHalfAway, kTowardZero, kAddHalf };

// real = (stored - zero_point) * scale
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;
};

// stored = clamp(round(real / scale) + zero_point, lowest, highest). NaN gives `lowest`.
struct Quantizer {
  Quantization quantization;
  Rounding rounding;
  int32_t lowest;
  int32_t highest;
};

// Picks samples out of a row, in groups. A group loads kShuffleBytes at `sources[tap][group]`, rearranges
// them by its mask, and stores all kShuffleBytes at `targets[group]`. The next group overwrites the excess,
// so the target row needs that much slack. Offsets are in bytes.
struct Shuffles {
  int64_t groups;  // Even.
  const int32_t* targets;
  const int32_t* sources[2];
  const uint8_t* masks[2];
};

// A source row of a bilinear resize: float32, or 8-bit with its quantization.
struct SourceRow {
  const void* data;
  ElementType type;
  Quantization quantization;
};

struct BilinearKernels {
  // Narrow pixels go in two steps. `sample` reads a source row, given four fractions for each group. It
  // fills one row if the arithmetic can mix left and right at once, and a second, `stride` floats on, if not.
  void (*sample)(const SourceRow& source, const Shuffles& shuffles, const float* group_fractions,
                 float* samples, int64_t stride);
  // `combine` mixes the samples of two source rows, given a column fraction for each element.
  void (*combine)(const float* top, const float* bottom, int64_t stride, const float* column_fractions,
                  float row_fraction, int64_t length, float* output);
  // Wide pixels go in one. `offsets` has a left and a right one for each pixel, in elements.
  void (*interpolate)(const float* top, const float* bottom, const int32_t* offsets,
                      const float* column_fractions, float row_fraction, int64_t pixels, int64_t channels,
                      float* output);
};

// A term of a weighted sum.
struct Tap {
  int32_t index;
  float weight;
};

struct RowKernels {
  void (*to_float)(const void* input, ElementType type, Quantization quantization, int64_t length,
                   float* output);
  void (*quantize)(const float* input, const Quantizer& quantizer, ElementType type, int64_t length,
                   void* output);

  // Nearest, for pixels under kShuffleBytes and for the others.
  void (*shuffle)(const std::byte* input, const Shuffles& shuffles, std::byte* output);
  void (*copy_pixels)(const std::byte* input, const int32_t* indices, int64_t pixels, int64_t pixel_bytes,
                      std::byte* output);

  BilinearKernels bilinear[kArithmeticCount];

  // output[i] = gain * sum of input[tap.index * stride + i] * tap.weight
  void (*sum_rows)(const void* input, ElementType type, int64_t stride, const Tap* taps, int64_t tap_count,
                   float gain, int64_t length, float* output);
  // The same for each output pixel x, over taps[bounds[x]] up to taps[bounds[x + 1]]. Pixels are wide.
  void (*sum_columns)(const float* input, const Tap* taps, const int64_t* bounds, float gain, int64_t pixels,
                      int64_t channels, float* output);
  // interleaved[i * kInterleavedRows + r] = rows[r][i], and back.
  void (*interleave)(const float* const* rows, int64_t length, float* interleaved);
  void (*deinterleave)(const float* interleaved, int64_t length, float* const* rows);
};

// Those of ActiveVectorPath().
const RowKernels& ActiveRowKernels();

}  // namespace halfpixel
