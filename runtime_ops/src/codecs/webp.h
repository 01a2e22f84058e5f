// WebP, through libwebp.
#pragma once

#include "codecs/formats.h"

namespace halfpixel::codecs {

struct WebpHeader {
  int64_t height, width;
  bool has_alpha, is_animated;
};

struct WebpChunks {
  int64_t frames;
  // Empty unless the header announces them.
  Bytes exif, xmp;
  // For a still image, this can stand for the file. Damaged data then cannot run on into the next chunk.
  Bytes first_frame;
};

WebpHeader ReadWebpHeader(Bytes file);

// Nothing if the file is truncated or its chunks are out of order. A still image may decode all the same.
std::optional<WebpChunks> ReadWebpChunks(Bytes file);

// The first `frames` frames as RGB or RGBA. An animation's are drawn on transparent black.
void ReadWebpFrames(Bytes file, const WebpHeader& header, int64_t frames, int channels, uint8_t* out);

[[noreturn]] inline void DamagedWebp(const std::string& cause) {
  throw DamagedFile("invalid WebP: " + cause);
}

constexpr char kBadWebpChunks[] = "the file is truncated, or its chunks are corrupt";

}  // namespace halfpixel::codecs
