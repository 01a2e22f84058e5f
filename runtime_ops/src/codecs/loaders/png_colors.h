// Reads the pixels that ReadPngSamples gives. Both loaders keep the high byte of 16.
#pragma once

#include "codecs/loaders/colors.h"
#include "codecs/png_chunks.h"

namespace halfpixel::codecs {

inline int SampleBytes(const PngFile& file) { return file.bits() == 16 ? 2 : 1; }

// For a file with a palette, or with gray levels of up to 8 bits.
inline Palette PaletteOf(const PngFile& file) {
  if (!file.has_palette()) return GrayPalette(255 / ((1 << file.bits()) - 1));
  Palette palette = RgbPalette(file.palette);
  for (size_t i = 0; i < std::min(file.transparency.size, palette.size()); ++i) {
    palette[i].a = file.transparency.data[i];
  }
  return palette;
}

// For the other files, but without their transparent colour.
template <typename Gray>
Conversion FromPngSamples(const PngFile& file, int channels, Colors colors, Gray gray) {
  const int step = SampleBytes(file);
  if (step == 1 && channels >= 3) return FromRgb(channels, colors, gray);
  const int next = channels >= 3 ? step : 0, alpha = file.has_alpha() ? (channels - 1) * step : 0;
  const auto read = [=](const uint8_t* p) {
    return Rgba{p[0], p[next], p[2 * next], alpha ? p[alpha] : uint8_t{255}};
  };
  return ToColors(channels * step, colors, read, gray);
}

}  // namespace halfpixel::codecs
