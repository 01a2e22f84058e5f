#include <algorithm>
#include <cstring>

#include "codecs/formats.h"

namespace halfpixel::codecs {
namespace {

[[noreturn]] void PastLimit(const std::string& found, int64_t limit, const char* variable) {
  throw DecodeError("the image is too large: " + found + ", and the limit is " + std::to_string(limit) +
                    ". Set " + variable + " to change it");
}

// Works from the end, a block at a time, so that no sample is overwritten before it is read.
template <typename From, typename To, typename Convert>
void WidenInPlace(uint8_t* data, size_t count, Convert convert) {
  constexpr size_t kBlock = 1024;
  From block[kBlock];
  while (count > 0) {
    const size_t size = std::min(count, kBlock);
    count -= size;
    std::memcpy(block, data + count * sizeof(From), size * sizeof(From));
    std::transform(block, block + size, reinterpret_cast<To*>(data) + count, convert);
  }
}

}  // namespace

void Output::CheckPixels(int64_t height, int64_t width) const {
  if (height * width > options_.limits.pixels) {
    PastLimit("it has " + std::to_string(width) + " x " + std::to_string(height) + " pixels",
              options_.limits.pixels, "HALFPIXEL_MAX_PIXELS");
  }
}

void Output::CheckFrames(int64_t frames) const {
  if (frames > options_.limits.frames) {
    PastLimit("it has at least " + std::to_string(frames) + " frames", options_.limits.frames,
              "HALFPIXEL_MAX_FRAMES");
  }
}

void Output::CheckBytes(int64_t bytes) const {
  if (bytes > options_.limits.bytes) {
    PastLimit("it decodes to at least " + std::to_string(bytes) + " bytes", options_.limits.bytes,
              "HALFPIXEL_MAX_DECODED_BYTES");
  }
}

uint8_t* Output::Image(int64_t height, int64_t width, int channels) {
  if (options_.frames == Frames::kAll) return Reserve({1, height, width, channels});
  return Reserve({height, width, channels});
}

uint8_t* Output::Animation(const char* format, int64_t frames, int64_t height, int64_t width, int channels) {
  if (options_.frames == Frames::kSingle && frames > 1) {
    throw DecodeError(std::string("the file is an animated ") + format + " of " + std::to_string(frames) +
                      " frames, and this model takes still images");
  }
  if (options_.frames == Frames::kSingle || options_.frames == Frames::kFirst) {
    return Reserve({height, width, channels});
  }
  return Reserve({frames, height, width, channels});
}

uint8_t* Output::Reserve(const std::vector<int64_t>& shape) {
  const int width = options_.sample == Sample::kUint8 ? 1 : options_.sample == Sample::kUint16 ? 2 : 4;
  int64_t bytes = width;
  for (int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) throw DecodeError("the image is too large to address");
  }
  CheckBytes(bytes);
  samples_ = bytes / width;
  return data_ = static_cast<uint8_t*>(allocate_(shape));
}

void Output::WidenByShifting() {
  if (options_.sample == Sample::kUint16) {
    WidenInPlace<uint8_t, uint16_t>(data_, samples_, [](uint8_t v) { return v << 8; });
  } else if (options_.sample == Sample::kFloat32) {
    WidenInPlace<uint8_t, float>(data_, samples_, [](uint8_t v) { return v * float(1.0 / 255); });
  }
}

void Output::WidenByStretching(int bits) {
  constexpr float kScale = float(1.0 / 65535);
  if (options_.sample == Sample::kUint16 && bits == 8) {
    WidenInPlace<uint8_t, uint16_t>(data_, samples_, [](uint8_t v) { return v * 257; });
  } else if (options_.sample == Sample::kFloat32 && bits == 8) {
    WidenInPlace<uint8_t, float>(data_, samples_, [](uint8_t v) { return float(v * 257) * kScale; });
  } else if (options_.sample == Sample::kFloat32) {
    WidenInPlace<uint16_t, float>(data_, samples_, [](uint16_t v) { return v * kScale; });
  }
}

}  // namespace halfpixel::codecs
