#include "kernels/stored_rows.h"

#include <cstring>

namespace halfpixel {
namespace {

template <int kChannels>
void TurnStrip(const StoredImage& image, const uint8_t* strip, int64_t top, int64_t rows, uint8_t* upright) {
  const bool transposes = image.orientation.transposes;
  const int64_t width = image.width;
  // How far the result moves for a step down, and for a step across, the stored image.
  int64_t down = transposes ? 1 : width, across = transposes ? image.height : 1, origin = 0;
  if (image.orientation.flips_rows) origin -= (image.height - 1) * (down = -down);
  if (image.orientation.flips_columns) origin -= (width - 1) * (across = -across);
  uint8_t* first = upright + (origin + top * down) * kChannels;
  const auto copy = [=](int64_t y, int64_t x) {
    std::memcpy(first + (y * down + x * across) * kChannels, strip + (y * width + x) * kChannels, kChannels);
  };
  if (transposes) {
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t y = 0; y < rows; ++y) copy(y, x);
    }
  } else {
    for (int64_t y = 0; y < rows; ++y) {
      for (int64_t x = 0; x < width; ++x) copy(y, x);
    }
  }
}

}  // namespace

void StoredImage::Turn(const uint8_t* strip, int64_t top, int64_t rows, uint8_t* upright) const {
  constexpr decltype(&TurnStrip<1>) kTurns[] = {TurnStrip<1>, TurnStrip<2>, TurnStrip<3>, TurnStrip<4>};
  if (rows > 0 && width > 0) kTurns[channels - 1](*this, strip, top, rows, upright);
}

}  // namespace halfpixel
