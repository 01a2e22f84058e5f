// Mixes a PNG's colours into gray, with TensorFlow's roundings.
#pragma once

#include "codecs/png_color_space.h"

namespace halfpixel::codecs {

class GrayMixer {
 public:
  // Samples come in, and go out, with 8 or 16 bits.
  GrayMixer(const PngColorSpace& space, int input_bits, int output_bits);

  // `in` has `channels` samples a pixel, in the file's byte order. Every `step`th sample of `out` is written.
  void Mix(const uint8_t* in, size_t width, int channels, uint8_t* out, size_t step) const;

 private:
  template <int kBits, typename Out>
  void MixAs(const uint8_t* in, size_t width, int channels, Out* out, size_t step) const;

  const int input_bits_, output_bits_;
  // The tables are indexed without this many low bits, and are empty if the file is linear.
  int dropped_bits_ = 0;
  std::vector<uint16_t> to_linear_, from_linear_;
  // For pixels that are gray already.
  std::vector<uint16_t> neutral_;
};

}  // namespace halfpixel::codecs
