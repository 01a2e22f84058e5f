// Takes a file's pixels as they are stored, and writes them converted and upright.
#pragma once

#include <memory>

#include "codecs/formats.h"
#include "codecs/loaders/colors.h"
#include "kernels/stored_rows.h"

namespace halfpixel::codecs {

class Canvas {
 public:
  explicit Canvas(Output& output) : output_(output) {}

  const Output& output() const { return output_; }

  // Room for the stored pixels, which is the output itself if nothing is left to do to them.
  uint8_t* Start(int64_t height, int64_t width, Conversion conversion, Orientation orientation = {});
  void Finish();

 private:
  Output& output_;
  StoredImage image_;
  Conversion conversion_{};
  std::unique_ptr<uint8_t[]> stored_;
  uint8_t* result_ = nullptr;
};

}  // namespace halfpixel::codecs
