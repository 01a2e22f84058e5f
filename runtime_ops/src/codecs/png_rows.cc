#include "codecs/png_rows.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "codecs/formats.h"
#include "codecs/inflate.h"
#include "codecs/png_filters.h"

namespace halfpixel::codecs {
namespace {

constexpr size_t kChunkFraming = 12;
constexpr size_t kMaxTrailingChunk = 1 << 20;

// Joins the IDAT chunks, if they and a well-formed end are all that follows.
bool JoinImageData(Bytes chunks, std::vector<uint8_t>& joined) {
  joined.reserve(chunks.size);
  bool past_image_data = false;
  for (const uint8_t *at = chunks.data, *end = at + chunks.size; size_t(end - at) >= kChunkFraming;) {
    const size_t length = BigEndian32(at);
    if (length > end - at - kChunkFraming || length > INT32_MAX) return false;
    const std::string_view type(reinterpret_cast<const char*>(at + 4), 4);
    const uint8_t* data = at + 8;
    if (crc32(0, at + 4, length + 4) != BigEndian32(data + length)) return false;
    if (type == "IEND") return length == 0;
    if (type == "IDAT" && !past_image_data) {
      joined.insert(joined.end(), data, data + length);
    } else if (type == "tEXt" || type == "zTXt" || type == "iTXt" || type == "tIME" || type == "eXIf") {
      if (length > kMaxTrailingChunk) return false;
      past_image_data = true;
    } else {
      return false;
    }
    at += kChunkFraming + length;
  }
  return false;
}

// Repeats gray and drops alpha.
template <int kStored>
void ToRgb(const uint8_t* in, size_t width, uint8_t* out) {
  for (size_t x = 0; x < width; ++x, in += kStored, out += 3) {
    for (int c = 0; c < 3; ++c) out[c] = in[kStored < 3 ? 0 : c];
  }
}

}  // namespace

bool TryReadPlainRows(Bytes chunks, size_t height, size_t width, int stored_channels, int channels,
                      uint8_t* out) {
  std::vector<uint8_t> stream;
  if (!JoinImageData(chunks, stream)) return false;

  const size_t stride = width * stored_channels;
  const bool converts = channels != stored_channels;
  const auto to_rgb = stored_channels == 1 ? ToRgb<1> : stored_channels == 2 ? ToRgb<2> : ToRgb<4>;
  std::vector<uint8_t> scratch(2 * stride);
  const uint8_t* above = scratch.data() + stride;
  size_t y = 0;
  return TryInflateRows({stream.data(), stream.size()}, height, 1 + stride, [&](const uint8_t* filtered) {
    uint8_t* row = converts ? scratch.data() + y % 2 * stride : out + y * stride;
    if (!Unfilter(filtered[0], stored_channels, filtered + 1, above, stride, row)) return false;
    if (converts) to_rgb(row, width, out + y * width * 3);
    above = row;
    ++y;
    return true;
  });
}

}  // namespace halfpixel::codecs
