// Inflates a zlib stream that lies whole in memory, which allows a tighter loop than zlib's own.
#pragma once

#include "codecs/decode.h"

namespace halfpixel::codecs {

// Hands each row to `take_row`, which may return false to stop. True only if the stream is valid, holds
// exactly these rows and ends where `stream` does. It accepts nothing that zlib refuses.
bool TryInflateRows(Bytes stream, size_t rows, size_t row_size,
                    const std::function<bool(const uint8_t*)>& take_row);

}  // namespace halfpixel::codecs
