#include <algorithm>
#include <cstring>

#include "codecs/formats.h"

namespace halfpixel::codecs {
namespace {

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

uint8_t* Output::Reserve(const Shape& shape) {
  const int width = options_.sample == Sample::kUint8 ? 1 : options_.sample == Sample::kUint16 ? 2 : 4;
  samples_ = ElementCount(shape);
  options_.limits.CheckBytes(ElementCount({samples_, width}));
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
