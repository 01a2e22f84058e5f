// A batch of images in memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/element.h"

namespace halfpixel {

// Dense, with the channels innermost. A channels-first tensor is a batch of one-channel images.
// The op layer makes sure that width * channels fits in an int32_t.
struct Images {
  const void* data;
  ElementType type;
  int64_t count;
  int64_t height;
  int64_t width;
  int64_t channels;

  int64_t RowLength() const { return width * channels; }
  int64_t PixelBytes() const { return channels * static_cast<int64_t>(ElementSize(type)); }
  int64_t RowBytes() const { return width * PixelBytes(); }
  // About how much of a row comes into the cache when this many of its pixels are read.
  int64_t BytesTouched(int64_t pixels) const { return std::min(RowBytes(), pixels * (PixelBytes() + 64)); }
  // In this order nothing overflows for an empty image, which may have any height.
  const std::byte* Row(int64_t image, int64_t y) const {
    return static_cast<const std::byte*>(data) + image * (height * RowBytes()) + y * RowBytes();
  }
};

}  // namespace halfpixel
