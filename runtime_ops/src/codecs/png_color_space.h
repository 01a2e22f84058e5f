// Reads a colour PNG's gamma as TensorFlow does. Newer releases of libpng rank the chunks differently.
#pragma once

#include "codecs/png_chunks.h"

namespace halfpixel::codecs {

// PNG stores gammas and chromaticities as multiples of 1 / kPngUnit.
constexpr double kPngUnit = 100000;

struct PngColorSpace {
  // In those multiples.
  double gamma = kPngUnit;
  // Of the colour that has the most.
  int significant_bits = 16;
};

PngColorSpace ReadColorSpace(const PngFile& file);
// As OpenCV's release does: sRGB outranks gAMA, and nothing else counts.
PngColorSpace ReadNewerColorSpace(const PngFile& file);

// A gamma within 5% of 1 counts as none.
inline bool IsLinear(double gamma) { return gamma >= 95000 && gamma <= 105000; }

}  // namespace halfpixel::codecs
