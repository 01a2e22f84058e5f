#include "codecs/decode.h"

namespace halfpixel::codecs {
namespace {

[[noreturn]] void PastLimit(const std::string& found, int64_t limit, const char* variable) {
  throw DecodeError("the image is too large: " + found + ", and the limit is " + std::to_string(limit) +
                    ". Set " + variable + " to change it");
}

}  // namespace

void Limits::CheckPixels(int64_t height, int64_t width) const {
  if (height * width <= pixels) return;
  PastLimit("it has " + std::to_string(width) + " x " + std::to_string(height) + " pixels", pixels,
            "HALFPIXEL_MAX_PIXELS");
}

void Limits::CheckFrames(int64_t count) const {
  if (count <= frames) return;
  PastLimit("it has at least " + std::to_string(count) + " frames", frames, "HALFPIXEL_MAX_FRAMES");
}

void Limits::CheckBytes(int64_t count) const {
  if (count <= bytes) return;
  PastLimit("it decodes to at least " + std::to_string(count) + " bytes", bytes,
            "HALFPIXEL_MAX_DECODED_BYTES");
}

}  // namespace halfpixel::codecs
