// A PNG's samples as they are stored, for the loaders, which each convert them in their own way.
#pragma once

#include "codecs/png_chunks.h"

namespace halfpixel::codecs {

struct PngShape {
  int64_t height, width;
  // A palette has one.
  int channels;
  bool interlaced;
};

// What must be sound after the last row.
enum class PngEnd { kChecked, kIgnored };

// A sample of up to 8 bits takes a byte, unscaled, and one of 16 takes two, the high one first.
// `prepare` gives room for them, once the header has passed the limits.
void ReadPngSamples(const PngFile& file, PngEnd end, const Limits& limits,
                    const std::function<uint8_t*(const PngShape&)>& prepare);

}  // namespace halfpixel::codecs
