// A faster way through the commonest PNGs: 8 bits a sample, no palette and no interlacing.
#pragma once

#include "codecs/png_gray.h"

namespace halfpixel::codecs {

// `channels` is 3, or equals `stored_channels`, or is 1 and comes with a `mixer`.
// Returns false on anything unusual, valid or not, so that libpng alone decides which streams are refused.
bool TryReadPlainRows(Bytes image_chunks, size_t height, size_t width, int stored_channels, int channels,
                      const std::optional<GrayMixer>& mixer, uint8_t* out);

}  // namespace halfpixel::codecs
