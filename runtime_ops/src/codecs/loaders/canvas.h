// Takes a file's pixels as they are stored, and writes them converted and upright.
#pragma once

#include <memory>

#include "codecs/formats.h"
#include "codecs/loaders/colors.h"

namespace halfpixel::codecs {

class Canvas {
 public:
  explicit Canvas(Output& output) : output_(output) {}

  const Output& output() const { return output_; }

  // Room for the stored pixels, which is the output itself if nothing is left to do to them.
  // `orientation` is EXIF's, and any value but 2 to 8 leaves the image as it is.
  uint8_t* Start(int64_t height, int64_t width, Conversion conversion, int orientation = 1);
  void Finish();

 private:
  template <int kChannels>
  void Turn(const uint8_t* strip, int64_t top, int64_t rows);

  Output& output_;
  int64_t height_ = 0, width_ = 0;
  Conversion conversion_{};
  int orientation_ = 1;
  std::unique_ptr<uint8_t[]> stored_;
  uint8_t* result_ = nullptr;
};

}  // namespace halfpixel::codecs
