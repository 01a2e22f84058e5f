#include "codecs/png_rows.h"

#include "codecs/inflate.h"
#include "codecs/png_filters.h"

namespace halfpixel::codecs {
namespace {

std::vector<uint8_t> JoinContents(Bytes chunks) {
  std::vector<uint8_t> joined;
  joined.reserve(chunks.size);
  for (const uint8_t* at = chunks.data; at < chunks.data + chunks.size;) {
    const PngChunk chunk = PngChunk::At(at);
    if (PngChunk::kFraming + chunk.content.size > static_cast<size_t>(chunks.data + chunks.size - at)) break;
    joined.insert(joined.end(), chunk.content.data, chunk.content.data + chunk.content.size);
    at = chunk.end();
  }
  return joined;
}

// Repeats gray and drops alpha.
template <int kStored>
void ToRgb(const uint8_t* in, size_t width, uint8_t* out) {
  for (size_t x = 0; x < width; ++x, in += kStored, out += 3) {
    for (int c = 0; c < 3; ++c) out[c] = in[kStored < 3 ? 0 : c];
  }
}

}  // namespace

bool TryReadPlainRows(Bytes image_chunks, size_t height, size_t width, int stored_channels, int channels,
                      const std::optional<GrayMixer>& mixer, uint8_t* out) {
  const std::vector<uint8_t> stream = JoinContents(image_chunks);
  const size_t stride = width * stored_channels;
  const bool converts = channels != stored_channels;
  const auto to_rgb = stored_channels == 1 ? ToRgb<1> : stored_channels == 2 ? ToRgb<2> : ToRgb<4>;
  std::vector<uint8_t> scratch(2 * stride);
  const uint8_t* above = scratch.data() + stride;
  size_t y = 0;
  return TryInflateRows({stream.data(), stream.size()}, height, 1 + stride, [&](const uint8_t* filtered) {
    uint8_t* row = converts ? scratch.data() + y % 2 * stride : out + y * stride;
    if (!Unfilter(filtered[0], stored_channels, filtered + 1, above, stride, row)) return false;
    if (mixer) {
      mixer->Mix(row, width, stored_channels, out + y * width, 1);
    } else if (converts) {
      to_rgb(row, width, out + y * width * 3);
    }
    above = row;
    ++y;
    return true;
  });
}

}  // namespace halfpixel::codecs
