// The first frame of a GIF, for the loaders, which each draw it in their own way.
#pragma once

#include "codecs/formats.h"

namespace halfpixel::codecs {

struct GifFrame {
  // Row y's indices, wherever interlacing has put them.
  const uint8_t* Row(int64_t y) const;

  int64_t left, top, width, height;
  bool interlaced;
  // Its own, or else the file's.
  Bytes palette;
  int transparent;  // or -1
  std::vector<uint8_t> indices;
};

struct GifStill {
  int64_t screen_width, screen_height;
  size_t background;
  Bytes global_palette;
  GifFrame frame;
  // As the last control block that was read says.
  bool ends_transparent;
};

// Refuses the damage that readers mend differently. With `to_the_end`, the later records must be whole too.
GifStill ReadFirstGifFrame(Bytes file, const Limits& limits, bool to_the_end);

[[noreturn]] inline void DamagedGif(const std::string& cause) { throw DamagedFile("invalid GIF: " + cause); }

}  // namespace halfpixel::codecs
