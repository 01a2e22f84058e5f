// The text chunks of a PNG, in which EXIF and XMP data may hide.
#pragma once

#include "codecs/png_chunks.h"

namespace halfpixel::codecs {

struct PngText {
  std::string_view key;
  std::string value;
};

constexpr std::string_view kRawExifKey = "Raw profile type exif";

// Of tEXt, zTXt, iTXt or iCCP. Nothing if it is malformed. Inflating stops just past `limit` bytes.
std::optional<PngText> ReadPngText(const PngChunk& chunk, size_t limit);

// The bytes of one of ImageMagick's raw profiles: three lines, and then hexadecimal digits.
std::optional<std::string> ReadRawProfile(std::string_view text);

}  // namespace halfpixel::codecs
