// Takes a file's pixels as they are stored, and writes them converted and upright.
#pragma once

#include <memory>

#include "codecs/loaders/colors.h"
#include "kernels/stored_rows.h"

namespace halfpixel::codecs {

void CheckLimits(const StoredImage& image, const Limits& limits);

class Canvas {
 public:
  Canvas(const Limits& limits, const Allocate& allocate) : limits_(limits), allocate_(allocate) {}

  // Room for the stored pixels, which is the output itself if nothing is left to do to them.
  uint8_t* Start(int64_t height, int64_t width, Conversion conversion, Orientation orientation = {});
  void Finish();

 private:
  const Limits& limits_;
  const Allocate& allocate_;
  StoredImage image_;
  Conversion conversion_{};
  std::unique_ptr<uint8_t[]> stored_;
  uint8_t* result_ = nullptr;
};

}  // namespace halfpixel::codecs
