// A faster way through the commonest PNGs: 8 bits a sample, no palette and no interlacing.
#pragma once

#include "codecs/decode.h"

namespace halfpixel::codecs {

// `chunks` runs from the first IDAT chunk to the file's end. `channels` is 3 or equals `stored_channels`.
// Returns false on anything unusual, valid or not, so that libpng alone decides what is refused.
bool TryReadPlainRows(Bytes chunks, size_t height, size_t width, int stored_channels, int channels,
                      uint8_t* out);

}  // namespace halfpixel::codecs
