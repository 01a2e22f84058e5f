// Colours of 8 bits, and tables of them.
#pragma once

#include <algorithm>
#include <array>

#include "codecs/bytes.h"

namespace halfpixel::codecs {

struct Rgba {
  uint8_t r = 0, g = 0, b = 0, a = 255;

  static Rgba Gray(uint8_t level, uint8_t alpha = 255) { return {level, level, level, alpha}; }
  bool is_gray() const { return r == g && g == b; }
};

// Entries that a file leaves out are opaque black.
using Palette = std::array<Rgba, 256>;

inline Palette RgbPalette(Bytes triples) {
  Palette palette;
  for (size_t i = 0; i < std::min(triples.size / 3, palette.size()); ++i) {
    palette[i] = {triples.data[3 * i], triples.data[3 * i + 1], triples.data[3 * i + 2]};
  }
  return palette;
}

inline Palette GrayPalette(int step = 1) {
  Palette palette;
  for (int i = 0; i < 256; ++i) palette[i] = Rgba::Gray(i * step);
  return palette;
}

}  // namespace halfpixel::codecs
