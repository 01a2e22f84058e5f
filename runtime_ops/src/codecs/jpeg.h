// A JPEG's rows, as libjpeg-turbo 3 reads them by default. Pillow and OpenCV both use that.
#pragma once

#include <memory>

#include "codecs/formats.h"

namespace halfpixel::codecs {

class Decompressor;

// A file of four components gives CMYK as it is stored, and no other file does.
enum class JpegColors { kGray, kRgb, kBgr, kCmyk };

// A part of the image has the pixels that it has in the whole, and a file fails just as it would whole.
class JpegReader {
 public:
  // With `checks_end`, a bad marker after the last row is an error.
  JpegReader(Bytes file, bool checks_end);
  ~JpegReader();

  int64_t height() const;
  int64_t width() const;
  // 1, 3 or 4.
  int components() const;

  // As in RowReader.
  void Start(JpegColors colors, int64_t first_column, int64_t columns);
  void Read(int64_t row, uint8_t* target);
  void Finish();

 private:
  void ReadNext(uint8_t* target);

  std::unique_ptr<Decompressor> jpeg_;
  const bool checks_end_;
  // Nothing that is left of the file can be an error, so rows need not be read to find out.
  bool may_skip_ = false;
  // A decoded row, and the bytes of it that are wanted.
  std::vector<uint8_t> row_;
  size_t offset_ = 0, length_ = 0;
};

[[noreturn]] inline void DamagedJpeg(const std::string& cause) {
  throw DamagedFile("invalid JPEG: " + cause);
}

}  // namespace halfpixel::codecs
