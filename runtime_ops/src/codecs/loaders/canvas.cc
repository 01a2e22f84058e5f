#include "codecs/loaders/canvas.h"

#include <algorithm>

namespace halfpixel::codecs {
namespace {

// Rows that are turned together, so that a column of them fills whole cache lines.
constexpr int64_t kStripRows = 64;

}  // namespace

void CheckLimits(const StoredImage& image, const Limits& limits) {
  limits.CheckPixels(image.height, image.width);
  limits.CheckBytes(ElementCount(image.UprightShape()));
}

uint8_t* Canvas::Start(int64_t height, int64_t width, Conversion conversion, Orientation orientation) {
  image_ = {height, width, conversion.channels, orientation};
  CheckLimits(image_, limits_);
  conversion_ = std::move(conversion);
  result_ = static_cast<uint8_t*>(allocate_(image_.UprightShape()));
  if (!conversion_.apply && orientation.Code() == 0) return result_;
  stored_.reset(new uint8_t[height * width * conversion_.stored_bytes]);
  return stored_.get();
}

void Canvas::Finish() {
  if (!stored_) return;
  const int64_t height = image_.height, width = image_.width;
  if (image_.orientation.Code() == 0) return conversion_.apply(stored_.get(), height * width, result_);
  std::vector<uint8_t> converted(conversion_.apply ? std::min(kStripRows, height) * width * image_.channels
                                                   : 0);
  for (int64_t top = 0; top < height; top += kStripRows) {
    const int64_t rows = std::min(kStripRows, height - top);
    const uint8_t* strip = stored_.get() + top * width * conversion_.stored_bytes;
    if (conversion_.apply) {
      conversion_.apply(strip, rows * width, converted.data());
      strip = converted.data();
    }
    image_.Turn(strip, top, rows, result_);
  }
}

}  // namespace halfpixel::codecs
