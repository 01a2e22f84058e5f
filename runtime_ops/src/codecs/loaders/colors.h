// Converts stored pixels to the colours that were asked for.
#pragma once

#include "codecs/load.h"
#include "codecs/palette.h"

namespace halfpixel::codecs {

// Three roundings of 0.299 R + 0.587 G + 0.114 B: Pillow's, that of OpenCV's codecs, and that of cvtColor.
constexpr auto kPillowGray = [](Rgba p) { return (19595 * p.r + 38470 * p.g + 7471 * p.b + 32768) >> 16; };
constexpr auto kCodecGray = [](Rgba p) { return (4899 * p.r + 9617 * p.g + 1868 * p.b + 8192) >> 14; };
constexpr auto kCvtColorGray = [](Rgba p) { return (9798 * p.r + 19235 * p.g + 3735 * p.b + 16384) >> 15; };

constexpr auto kReadRgb = [](const uint8_t* p) { return Rgba{p[0], p[1], p[2]}; };
constexpr auto kReadRgba = [](const uint8_t* p) { return Rgba{p[0], p[1], p[2], p[3]}; };

struct Conversion {
  int stored_bytes, channels;
  // Empty if the pixels stay as they are.
  std::function<void(const uint8_t* in, int64_t pixels, uint8_t* out)> apply;
};

inline Conversion Unconverted(int channels) { return {channels, channels, nullptr}; }

inline Colors Resolved(Colors asked, Colors stored) { return asked == Colors::kStored ? stored : asked; }

// `convert` takes a pointer to one stored pixel, and returns an array of its channels.
template <typename Convert>
Conversion EachPixel(int stored_bytes, Convert convert) {
  constexpr int kChannels = std::tuple_size_v<decltype(convert(nullptr))>;
  return {stored_bytes, kChannels,
          [=](const uint8_t* __restrict in, int64_t pixels, uint8_t* __restrict out) {
            for (int64_t i = 0; i < pixels; ++i) {
              const auto channels = convert(in + i * stored_bytes);
              for (int c = 0; c < kChannels; ++c) out[i * kChannels + c] = channels[c];
            }
          }};
}

// `read` gives a stored pixel's Rgba, and `gray` mixes one. `colors` is not kStored.
template <typename Read, typename Gray>
Conversion ToColors(int stored_bytes, Colors colors, Read read, Gray gray) {
  const auto arranged = [&](auto arrange) {
    return EachPixel(stored_bytes, [=](const uint8_t* pixel) { return arrange(read(pixel)); });
  };
  switch (colors) {
    case Colors::kGray:
      return arranged([=](Rgba p) { return std::array{static_cast<uint8_t>(gray(p))}; });
    case Colors::kRgb:
      return arranged([](Rgba p) { return std::array{p.r, p.g, p.b}; });
    case Colors::kBgr:
      return arranged([](Rgba p) { return std::array{p.b, p.g, p.r}; });
    case Colors::kBgra:
      return arranged([](Rgba p) { return std::array{p.b, p.g, p.r, p.a}; });
    default:
      return arranged([](Rgba p) { return std::array{p.r, p.g, p.b, p.a}; });
  }
}

template <typename Gray>
Conversion FromPalette(const Palette& palette, Colors colors, Gray gray) {
  return ToColors(1, colors, [palette](const uint8_t* index) { return palette[*index]; }, gray);
}

// From 8-bit RGB or RGBA.
template <typename Gray>
Conversion FromRgb(int channels, Colors colors, Gray gray) {
  if (colors == (channels == 3 ? Colors::kRgb : Colors::kRgba)) return Unconverted(channels);
  return channels == 3 ? ToColors(3, colors, kReadRgb, gray) : ToColors(4, colors, kReadRgba, gray);
}

// An image of Pillow's whose array holds the stored bytes: a palette's indices, or the bits of mode 1.
inline Conversion FromPillowIndices(const Palette& palette, Colors colors) {
  return colors == Colors::kStored ? Unconverted(1) : FromPalette(palette, colors, kPillowGray);
}

}  // namespace halfpixel::codecs
