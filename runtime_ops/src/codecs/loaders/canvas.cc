#include "codecs/loaders/canvas.h"

#include <algorithm>
#include <cstring>

namespace halfpixel::codecs {
namespace {

// Rows that are turned together, so that a column of them fills whole cache lines.
constexpr int64_t kStripRows = 64;

bool Transposes(int orientation) { return orientation >= 5; }

}  // namespace

uint8_t* Canvas::Start(int64_t height, int64_t width, Conversion conversion, int orientation) {
  output_.CheckPixels(height, width);
  height_ = height;
  width_ = width;
  conversion_ = std::move(conversion);
  orientation_ = orientation >= 2 && orientation <= 8 ? orientation : 1;
  if (Transposes(orientation_)) std::swap(height, width);
  result_ = output_.Image(height, width, conversion_.channels);
  if (!conversion_.apply && orientation_ == 1) return result_;
  stored_.reset(new uint8_t[height * width * conversion_.stored_bytes]);
  return stored_.get();
}

void Canvas::Finish() {
  if (!stored_) return;
  if (orientation_ == 1) return conversion_.apply(stored_.get(), height_ * width_, result_);
  constexpr decltype(&Canvas::Turn<1>) kTurns[] = {&Canvas::Turn<1>, &Canvas::Turn<2>, &Canvas::Turn<3>,
                                                   &Canvas::Turn<4>};
  std::vector<uint8_t> converted(
      conversion_.apply ? std::min(kStripRows, height_) * width_ * conversion_.channels : 0);
  for (int64_t top = 0; top < height_; top += kStripRows) {
    const int64_t rows = std::min(kStripRows, height_ - top);
    const uint8_t* strip = stored_.get() + top * width_ * conversion_.stored_bytes;
    if (conversion_.apply) {
      conversion_.apply(strip, rows * width_, converted.data());
      strip = converted.data();
    }
    (this->*kTurns[conversion_.channels - 1])(strip, top, rows);
  }
}

template <int kChannels>
void Canvas::Turn(const uint8_t* strip, int64_t top, int64_t rows) {
  const int o = orientation_;
  const int64_t width = width_;
  // How far the result moves for a step down, and for a step across, the stored image.
  int64_t down = Transposes(o) ? 1 : width, across = Transposes(o) ? height_ : 1, origin = 0;
  if (o == 3 || o == 4 || o == 6 || o == 7) origin -= (height_ - 1) * (down = -down);
  if (o == 2 || o == 3 || o == 7 || o == 8) origin -= (width - 1) * (across = -across);
  uint8_t* first = result_ + (origin + top * down) * kChannels;
  const auto copy = [=](int64_t y, int64_t x) {
    std::memcpy(first + (y * down + x * across) * kChannels, strip + (y * width + x) * kChannels, kChannels);
  };
  if (Transposes(o)) {
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t y = 0; y < rows; ++y) copy(y, x);
    }
  } else {
    for (int64_t y = 0; y < rows; ++y) {
      for (int64_t x = 0; x < width; ++x) copy(y, x);
    }
  }
}

}  // namespace halfpixel::codecs
