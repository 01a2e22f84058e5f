// Undoes PNG's row filters.
#pragma once

#include <cstddef>
#include <cstdint>

namespace halfpixel::codecs {

// Rows are `size` bytes of pixels with 1 to 4 `channels`, and do not overlap. False for an unknown filter.
bool Unfilter(int filter, int channels, const uint8_t* in, const uint8_t* above, size_t size, uint8_t* out);

}  // namespace halfpixel::codecs
