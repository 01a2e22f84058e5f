#include "codecs/png_chunks.h"

#include <zlib.h>

#include <algorithm>

namespace halfpixel::codecs {
namespace {

constexpr size_t kHeaderSize = 13;
constexpr size_t kMaxColors = 256;
// Only a chunk that is none of these may precede the header.
constexpr std::string_view kKnownTypes =
    "PLTE IDAT IEND bKGD cHRM eXIf gAMA hIST iCCP iTXt oFFs pCAL pHYs sBIT sCAL sPLT sRGB tEXt tIME tRNS "
    "zTXt";

bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

PngChunk NextChunk(const uint8_t* at, const uint8_t* end) {
  const size_t left = end - at;
  if (left < PngChunk::kFraming || BigEndian32(at) > std::min<size_t>(left - PngChunk::kFraming, INT32_MAX)) {
    DamagedPng("the file is truncated");
  }
  const PngChunk chunk = PngChunk::At(at);
  if (!std::all_of(chunk.type.begin(), chunk.type.end(), IsLetter)) DamagedPng("a chunk has no valid type");
  return chunk;
}

class Collector {
 public:
  explicit Collector(PngRules rules) : is_newer_(rules == PngRules::kNewer) {}

  void Take(const PngChunk& chunk) {
    const bool is_critical = chunk.type[0] <= 'Z';
    // Newer releases take a palette that is only a suggestion, and the end, for ancillary chunks.
    const bool is_suggestion = is_newer_ && chunk.type == "PLTE" && file.header.size && !file.has_palette();
    if (is_suggestion) return TakeSuggestion(chunk);
    if (is_critical && !(is_newer_ && chunk.type == "IEND") && !chunk.IsIntact()) Refuse(chunk, "CRC error");
    if (!file.header.size && kKnownTypes.find(chunk.type) != kKnownTypes.npos) {
      Refuse(chunk, "it precedes the header");
    }
    if (chunk.type == "IHDR") {
      TakeHeader(chunk);
    } else if (chunk.type == "PLTE") {
      TakePalette(chunk);
    } else if (chunk.type == "IDAT") {
      TakePixels(chunk);
    } else if (chunk.type == "IEND") {
      if (!saw_pixels()) Refuse(chunk, "it precedes the pixels");
    } else if (is_critical) {
      Refuse(chunk, "unknown critical chunk");
    } else if (chunk.type == "tRNS") {
      TakeTransparency(chunk);
    } else if (!saw_palette_ && !saw_pixels()) {
      file.preamble.push_back(chunk);
    }
  }

  PngFile file;

 private:
  bool saw_pixels() const { return file.image_chunks.size > 0; }

  void TakeHeader(const PngChunk& chunk) {
    if (file.header.size) Refuse(chunk, "there are two");
    if (chunk.content.size != kHeaderSize) Refuse(chunk, "wrong length");
    file.header = chunk.content;
  }

  void TakePalette(const PngChunk& chunk) {
    if (saw_palette_) Refuse(chunk, "there are two");
    if (saw_pixels()) return;
    saw_palette_ = true;
    if (!file.has_color()) return;
    const size_t size = chunk.content.size;
    const bool is_whole = size % 3 == 0 && size <= 3 * kMaxColors;
    if (size == 0 || (!is_whole && file.has_palette())) Refuse(chunk, "wrong length");
    // Even a palette that is only a suggestion cancels the transparency before it.
    if (is_whole) file.transparency = {};
    if (file.has_palette())
      file.palette = {chunk.content.data, std::min(size, size_t{3} << std::min(file.bits(), 8))};
  }

  void TakeSuggestion(const PngChunk& chunk) {
    const size_t size = chunk.content.size;
    if (saw_palette_ || saw_pixels() || saw_transparency_ || !file.has_color()) return;
    if (size == 0) Refuse(chunk, "wrong length");
    saw_palette_ = size % 3 == 0 && size <= 3 * kMaxColors;
  }

  void TakeTransparency(const PngChunk& chunk) {
    if (saw_pixels() || saw_transparency_ || file.has_alpha()) return;
    const size_t size = chunk.content.size;
    const bool fits =
        file.has_palette() ? size > 0 && size <= file.palette.size / 3 : size == (file.has_color() ? 6 : 2);
    saw_transparency_ = fits && chunk.IsIntact();
    if (saw_transparency_) file.transparency = chunk.content;
  }

  void TakePixels(const PngChunk& chunk) {
    if (file.has_palette() && !file.palette.size) Refuse(chunk, "it precedes the palette");
    Bytes& run = file.image_chunks;
    if (!saw_pixels()) run.data = chunk.begin();
    if (run.data + run.size == chunk.begin()) run.size = chunk.end() - run.data;
  }

  const bool is_newer_;
  bool saw_palette_ = false, saw_transparency_ = false;
};

}  // namespace

bool PngChunk::IsIntact() const {
  return crc32(0, content.data - 4, content.size + 4) == BigEndian32(content.data + content.size);
}

PngFile ReadPngChunks(Bytes file, PngRules rules) {
  Collector collector(rules);
  for (const uint8_t* at = file.data + kPngSignatureSize;;) {
    const PngChunk chunk = NextChunk(at, file.data + file.size);
    collector.Take(chunk);
    if (chunk.type == "IEND") return std::move(collector.file);
    at = chunk.end();
  }
}

}  // namespace halfpixel::codecs
