// A whole JPEG, as libjpeg-turbo 3 reads it by default. Pillow and OpenCV both use that.
#pragma once

#include "codecs/formats.h"

namespace halfpixel::codecs {

// A file of four components gives CMYK as it is stored, and no other file does.
enum class JpegColors { kGray, kRgb, kBgr, kCmyk };

struct JpegTarget {
  JpegColors colors;
  uint8_t* pixels;
};

// `prepare` gets the height, the width, and 1, 3 or 4 components.
// With `checks_end`, a bad marker after the last row is an error.
void ReadWholeJpeg(Bytes file, bool checks_end,
                   const std::function<JpegTarget(int64_t, int64_t, int)>& prepare);

[[noreturn]] inline void DamagedJpeg(const std::string& cause) {
  throw DamagedFile("invalid JPEG: " + cause);
}

}  // namespace halfpixel::codecs
