// Finds the chunks of a PNG that bear on its pixels, and decides which damage is tolerated. Releases of
// libpng disagree on both, so these are the rules of TensorFlow's, 1.6.43, and of OpenCV's.
#pragma once

#include <string_view>

#include "codecs/formats.h"

namespace halfpixel::codecs {

constexpr size_t kPngSignatureSize = 8;

struct PngChunk {
  // The length, the type and the checksum.
  static constexpr size_t kFraming = 12;

  // The caller has checked that the chunk lies within the file.
  static PngChunk At(const uint8_t* start) {
    return {TextOf({start + 4, 4}), {start + 8, BigEndian32(start)}};
  }

  const uint8_t* begin() const { return content.data - 8; }
  const uint8_t* end() const { return content.data + content.size + 4; }
  bool IsIntact() const;

  std::string_view type;
  Bytes content;
};

// A part that the file lacks, or that is to be ignored, is empty.
struct PngFile {
  int bits() const { return header.data[8]; }
  int color_type() const { return header.data[9]; }
  bool has_palette() const { return color_type() == 3; }
  bool has_color() const { return color_type() & 2; }
  bool has_alpha() const { return color_type() & 4; }

  // The contents of IHDR, whose values are not checked yet, and of PLTE and tRNS.
  Bytes header{}, palette{}, transparency{};
  // The first run of IDAT chunks, whole and with right checksums, unless Pillow's rules found it.
  Bytes image_chunks{};
  // What precedes the palette and the pixels, where a colour space is described.
  std::vector<PngChunk> preamble;
};

// TensorFlow's, or those of OpenCV's libpng, 1.6.59.
enum class PngRules { kTensorFlow, kNewer };

// Throws DamagedFile.
PngFile ReadPngChunks(Bytes file, PngRules rules);

// Whether the frame that a whole fcTL chunk describes is as large as the image.
inline bool FillsPng(const PngFile& file, const PngChunk& control) {
  const uint8_t* frame = control.content.data;
  return HasAt(control.content, 4, TextOf({file.header.data, 8})) && !BigEndian32(frame + 12) &&
         !BigEndian32(frame + 16);
}

[[noreturn]] inline void DamagedPng(const std::string& cause) { throw DamagedFile("invalid PNG: " + cause); }

[[noreturn]] inline void Refuse(const PngChunk& chunk, const char* fault) {
  DamagedPng(std::string(chunk.type) + ": " + fault);
}

}  // namespace halfpixel::codecs
