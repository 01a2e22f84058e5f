#include "codecs/gif.h"

#include <cstring>

#include "codecs/loaders/formats.h"

namespace halfpixel::codecs {
namespace {

// Pillow drops such a palette, and reads the indices as gray levels.
bool IsRamp(Bytes palette) {
  for (size_t i = 0; i < palette.size; ++i) {
    if (palette.data[i] != i / 3) return false;
  }
  return true;
}

void Draw(const GifFrame& frame, int64_t height, int64_t width, int around, uint8_t* out) {
  std::memset(out, around, height * width);
  for (int64_t y = 0; y < frame.height; ++y) {
    std::memcpy(out + (frame.top + y) * width + frame.left, frame.Row(y), frame.width);
  }
}

}  // namespace

void OpenGif(Bytes file, const LoadOptions& options, Canvas& canvas) {
  const GifStill gif = ReadFirstGifFrame(file, options.limits, false);
  const GifFrame& frame = gif.frame;
  if (IsRamp(frame.palette) && !IsRamp(gif.global_palette)) {
    throw DecodeError(
        "GIF images with a gray ramp as a frame's palette, beside a global one, are not supported");
  }
  Palette palette = IsRamp(frame.palette) ? GrayPalette() : RgbPalette(frame.palette);
  if (frame.transparent >= 0) palette[frame.transparent].a = 0;
  const int64_t height = std::max(gif.screen_height, frame.top + frame.height);
  const int64_t width = std::max(gif.screen_width, frame.left + frame.width);
  Draw(frame, height, width, std::max(frame.transparent, 0),
       canvas.Start(height, width, FromPillowIndices(palette, options.colors)));
}

void ImdecodeGif(Bytes file, const LoadOptions& options, Canvas& canvas) {
  const GifStill gif = ReadFirstGifFrame(file, options.limits, true);
  const GifFrame& frame = gif.frame;
  const int64_t height = gif.screen_height, width = gif.screen_width;
  if (frame.top + frame.height > height || frame.left + frame.width > width) {
    DamagedGif("its first frame lies outside its screen");
  }
  if (gif.global_palette.size && 3 * gif.background >= gif.global_palette.size) {
    DamagedGif("its background is past the end of the palette");
  }
  // The global palette continues a shorter one of the frame's.
  Palette palette = RgbPalette(gif.global_palette);
  Rgba background = palette[gif.background];
  background.a = 0;
  std::copy_n(RgbPalette(frame.palette).begin(), frame.palette.size / 3, palette.begin());
  const int known = std::max(frame.palette.size, gif.global_palette.size) / 3;

  const Colors colors = Resolved(options.colors, gif.ends_transparent ? Colors::kBgra : Colors::kBgr);
  uint8_t* out = canvas.Start(height, width, FromRgb(4, colors, kCvtColorGray));
  for (int64_t i = 0; i < height * width; ++i) std::memcpy(out + 4 * i, &background, 4);
  for (int64_t y = 0; y < frame.height; ++y) {
    const uint8_t* indices = frame.Row(y);
    for (int64_t x = 0; x < frame.width; ++x) {
      if (indices[x] == frame.transparent) continue;
      if (indices[x] >= known) DamagedGif("a pixel's index is past the end of the palette");
      std::memcpy(out + 4 * ((frame.top + y) * width + frame.left + x), &palette[indices[x]], 4);
    }
  }
}

}  // namespace halfpixel::codecs
