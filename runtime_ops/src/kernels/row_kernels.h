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
// How many bytes a row of shuffles may write past its end.
constexpr int kShuffleSlack = 2 * kShuffleBytes;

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
// and the last ones need kShuffleSlack. Offsets are in bytes.
struct Shuffles {
  int64_t groups;  // Even.
  bool dense;      // No group has any excess, but for the last two.
  bool shared;     // Both taps have the same sources.
  const int32_t* targets;
  const int32_t* sources[2];
  const uint8_t* masks[2];
};

// How to read the source rows of a bilinear resize, and which of their pixels to mix.
struct BilinearColumns {
  ElementType type;           // float32, or 8-bit if pixels are narrow.
  Quantization quantization;  // Of the 8-bit types.
  int64_t pixels;
  int64_t channels;
  const float* fractions;  // One for each pixel.
  const int32_t* offsets;  // Two for each: where the left and the right one start, in elements.

  // For narrow pixels: a left and a right shuffle, and four fractions for each group.
  Shuffles shuffles;
  const float* group_fractions;

  // For `sample` and `combine`, if the arithmetic cannot mix left and right first: the distance from the left
  // samples to the right ones, and a fraction for each element.
  int64_t stride;
  const float* element_fractions;
};

// In all loops, `stream` asks for stores that bypass the cache.
struct BilinearKernels {
  // Makes an output row in one step. For narrow pixels, it needs kShuffleSlack and does not stream.
  void (*interpolate)(const void* top, const void* bottom, const BilinearColumns& columns, float row_fraction,
                      bool stream, float* output);
  // Or in two, when a source row serves several output rows. `samples` needs kShuffleSlack.
  void (*sample)(const void* row, const BilinearColumns& columns, float* samples);
  void (*combine)(const float* top_samples, const float* bottom_samples, const BilinearColumns& columns,
                  float row_fraction, bool stream, float* output);
  // `combine` and `quantize` at once, for 8 bits and a scale of 1.
  void (*combine_to_bytes)(const float* top_samples, const float* bottom_samples,
                           const BilinearColumns& columns, float row_fraction, const Quantizer& quantizer,
                           void* output);
  bool separable;  // `sample` mixes left and right.
};

// A term of a weighted sum.
struct Tap {
  int32_t index;
  float weight;
};

// How the passes over a uint8 image sum and round. docs/ops.md has the formulas.
enum class ByteArithmetic {
  kStored,          // ResizeFixedPoint
  kWide,            // ResizeFixedPointWide
  kTruncated,       // The same, with `truncates`.
  kFloat,           // ResizeSeparableRounded
  kMeanFixedPoint,  // ResizeMeanFixedPoint
  kMeanFloat,       // ResizeMeanRounded
};
constexpr int kByteArithmeticCount = 6;
// The fractional bits of a fixed-point sum.
constexpr int kByteWeightBits = 22;
constexpr int kInterleavedByteRows = 16;

struct ByteTap {
  int32_t index;
  uint32_t weight;  // The bits of an int32, or for kFloat of a float32.
};

// What turns one output row's sums into bytes.
struct ByteEnding {
  // For each element, and for the row. A mean has their total weights. Else 1 sends ties to even, and null is
  // all 0.
  const uint32_t* columns;
  uint32_t row;
  uint32_t area;
  float gain;
};

struct ByteKernels {
  // Sums each output pixel x of interleaved rows, over taps[bounds[x]] up to taps[bounds[x + 1]]. kStored
  // gives interleaved bytes. The others give 32-bit sums, as one block for `deinterleave` after another.
  void (*sum_columns)(const uint8_t* input, const ByteTap* taps, const int64_t* bounds, int64_t pixels,
                      int64_t channels, void* output);
  // Sums rows of what `sum_columns` gives, each with its tap's weight, into bytes.
  void (*sum_rows)(const void* const* rows, const ByteTap* taps, int64_t tap_count, ByteEnding ending,
                   int64_t length, uint8_t* output);
};

struct RowKernels {
  void (*to_float)(const void* input, ElementType type, Quantization quantization, int64_t length,
                   float* output);
  void (*quantize)(const float* input, const Quantizer& quantizer, ElementType type, int64_t length,
                   void* output);

  void (*copy)(const void* input, int64_t bytes, bool stream, void* output);

  // Nearest, for pixels under kShuffleBytes and for the others.
  void (*shuffle)(const std::byte* input, const Shuffles& shuffles, std::byte* output);
  void (*copy_pixels)(const std::byte* input, const int32_t* indices, int64_t pixels, int64_t pixel_bytes,
                      bool stream, std::byte* output);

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

  ByteKernels bytes[kByteArithmeticCount];
  // interleaved[i * kInterleavedByteRows + r] = rows[r][i], and back.
  void (*interleave_bytes)(const uint8_t* const* rows, int64_t length, uint8_t* interleaved);
  void (*deinterleave_bytes)(const uint8_t* interleaved, int64_t length, uint8_t* const* rows);
};

// How many bytes one dot product sums.
constexpr int kDotWidth = 4;
constexpr int kDotDigits = 3;

// The taps of one dot product. Each weight is split into signed bytes, lowest first.
struct DotTap {
  int32_t index;
  uint32_t digits[kDotDigits];  // One byte for each tap.
};

constexpr int kMostDotChannels = 4;
// How many bytes a row may grow by as it is interleaved for dot products.
constexpr int kDotSlack = 16;
// The shortest row that DotKernels::sum_rows takes.
constexpr int kShortestDotRow = 64;

// ByteArithmetic::kStored by dot products, for the processors that have them.
struct DotKernels {
  // As `interleave_bytes`, but an element is one channel of kDotWidth adjacent pixels.
  void (*interleave)(const uint8_t* const* rows, int64_t length, int64_t channels, uint8_t* interleaved);
  // As in ByteKernels. A tap's index counts those groups of pixels.
  void (*sum_columns)(const uint8_t* input, const DotTap* taps, const int64_t* bounds, int64_t pixels,
                      int64_t channels, void* output);
  // Each tap sums the next kDotWidth rows.
  void (*sum_rows)(const void* const* rows, const DotTap* taps, int64_t tap_count, int64_t length,
                   uint8_t* output);
};

// Those of ActiveVectorPath().
const RowKernels& ActiveRowKernels();
const DotKernels* ActiveDotKernels();  // Null if it has none.

}  // namespace halfpixel
