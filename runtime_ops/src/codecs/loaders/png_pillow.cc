// Pillow reads a PNG's chunks itself. It checks every checksum before the pixels, and none from there on.
#include <cctype>

#include "codecs/loaders/exif.h"
#include "codecs/loaders/formats.h"
#include "codecs/loaders/png_colors.h"
#include "codecs/loaders/png_text.h"
#include "codecs/png.h"

namespace halfpixel::codecs {
namespace {

constexpr size_t kMaxInflated = 1 << 20, kMaxText = 64 << 20;
constexpr std::pair<std::string_view, size_t> kLeastSizes[] = {{"IHDR", 13}, {"gAMA", 4}, {"cHRM", 32},
                                                               {"sRGB", 1},  {"pHYs", 9}, {"acTL", 8},
                                                               {"fcTL", 26}, {"fdAT", 4}};

bool IsType(std::string_view type) {
  return std::all_of(type.begin(), type.end(),
                     [](uint8_t c) { return c < 128 && (std::isalnum(c) || c == '_'); });
}

class Chunks {
 public:
  explicit Chunks(Bytes bytes) {
    for (size_t at = kPngSignatureSize;;) {
      const bool has_type = at + 8 <= bytes.size && IsType(TextOf({bytes.data + at + 4, 4}));
      if (!has_type && saw_pixels()) return;
      if (!has_type) DamagedPng(at + 8 > bytes.size ? "the file is truncated" : "a chunk has no valid type");
      const PngChunk chunk = PngChunk::At(bytes.data + at);
      if (chunk.type == "IEND" && !saw_pixels()) Refuse(chunk, "it precedes the pixels");
      if (chunk.type == "IEND" || (chunk.type == "fcTL" && saw_pixels() && frames_ + !has_first_frame_ > 1))
        return;
      const size_t end = at + PngChunk::kFraming + chunk.content.size;
      Bytes& run = file.image_chunks;
      if (chunk.type == "IDAT" && (!saw_pixels() || run.data + run.size == chunk.begin())) {
        if (!file.header.size) Refuse(chunk, "it precedes the header");
        if (!saw_pixels()) run.data = chunk.begin();
        run.size = bytes.data + std::min(end, bytes.size) - run.data;
      } else {
        if (end - (saw_pixels() ? 4 : 0) > bytes.size) DamagedPng("the file is truncated");
        if (!saw_pixels() && !chunk.IsIntact()) Refuse(chunk, "CRC error");
        Take(chunk);
      }
      at = end;
    }
  }

  int Orientation() const {
    const std::optional<std::string> exif = exif_ ? exif_ : ReadRawProfile(raw_exif_);
    if (!exif) throw DamagedFile("invalid EXIF data: its raw profile is not hexadecimal");
    return PillowOrientation(BytesOf(*exif), BytesOf(xmp_));
  }

  PngFile file;

 private:
  bool saw_pixels() const { return file.image_chunks.size > 0; }

  void Take(const PngChunk& chunk) {
    for (const auto& [type, size] : kLeastSizes) {
      if (chunk.type == type && chunk.content.size < size) Refuse(chunk, "wrong length");
    }
    if (chunk.type == "IHDR") {
      if (file.header.size) Refuse(chunk, "there are two");
      file.header = {chunk.content.data, 13};
    } else if (chunk.type == "PLTE" && file.header.size && file.has_palette() && !saw_pixels()) {
      if (chunk.content.size / 3 > 256) Refuse(chunk, "wrong length");
      file.palette = chunk.content;
    } else if (chunk.type == "tRNS" && file.header.size && !file.has_alpha()) {
      if (!file.has_palette() && chunk.content.size < (file.has_color() ? 6 : 2))
        Refuse(chunk, "wrong length");
      file.transparency = chunk.content;
    } else if (chunk.type == "eXIf") {
      exif_ = std::string(kExifPrefix).append(TextOf(chunk.content));
    } else if (chunk.type == "tEXt" || chunk.type == "zTXt" || chunk.type == "iTXt" || chunk.type == "iCCP") {
      TakeText(chunk);
    } else if (chunk.type == "acTL" && !saw_pixels()) {
      const uint32_t frames = BigEndian32(chunk.content.data);
      frames_ = frames_ || frames > 1u << 31 ? 0 : frames;
    } else if (chunk.type == "fcTL" || chunk.type == "fdAT") {
      TakeFrame(chunk);
    }
  }

  void TakeFrame(const PngChunk& chunk) {
    const bool is_first = chunk.type == "fcTL" && !saw_pixels() && !has_first_frame_;
    if (!is_first || BigEndian32(chunk.content.data) != 0) Refuse(chunk, "it is out of sequence");
    if (!file.header.size || !FillsPng(file, chunk)) Refuse(chunk, "the first frame does not fill the image");
    has_first_frame_ = true;
  }

  void TakeText(const PngChunk& chunk) {
    const std::string_view content = TextOf(chunk.content);
    const bool is_profile = chunk.type == "iCCP";
    if (is_profile || chunk.type == "zTXt") {
      const size_t method = content.find('\0') + 1;
      if (is_profile ? method >= content.size() || content[method]
                     : method && method < content.size() && content[method]) {
        Refuse(chunk, "unknown compression");
      }
    }
    std::optional<PngText> text = ReadPngText(chunk, kMaxInflated);
    if (!text) return;
    const size_t size = text->value.size();
    if ((size > kMaxInflated && size > content.size()) || (text_size_ += size) > kMaxText) {
      Refuse(chunk, "it holds more than Pillow allows");
    }
    if (is_profile) return;
    if (text->key == "exif") exif_ = text->value;
    if (text->key == kRawExifKey) raw_exif_ = text->value;
    if (text->key == "XML:com.adobe.xmp") xmp_ = text->value;
  }

  std::optional<std::string> exif_;
  std::string raw_exif_, xmp_;
  size_t text_size_ = 0;
  int64_t frames_ = 0;
  bool has_first_frame_ = false;
};

// The transparent colour is cut to its low byte, and compared with samples that are already scaled to 8 bits.
uint8_t KeyOf(const PngFile& file, int channel) {
  const uint32_t key = BigEndian16(file.transparency.data + 2 * channel);
  return file.bits() == 1 && key ? 255 : key;
}

Conversion FromGray(const PngFile& file, Colors colors) {
  const int key = file.transparency.size ? KeyOf(file, 0) : -1;
  if (file.bits() == 16) {
    if (colors == Colors::kStored) {
      throw DecodeError("Pillow opens a 16-bit gray PNG with 16 bits, and this model takes 8: convert it");
    }
    const auto clipped = [=](const uint8_t* p) {
      const uint8_t level = p[0] ? 255 : p[1];
      return Rgba::Gray(level, level == key ? 0 : 255);
    };
    return ToColors(2, colors, clipped, kPillowGray);
  }
  if (file.bits() > 1) colors = Resolved(colors, Colors::kGray);
  if (file.bits() == 8 && colors == Colors::kGray) return Unconverted(1);
  Palette palette = PaletteOf(file);
  for (Rgba& entry : palette) entry.a = entry.r == key ? 0 : 255;
  return FromPillowIndices(palette, colors);
}

Conversion ConversionOf(const PngFile& file, int channels, Colors colors) {
  if (file.has_palette()) {
    if (!file.palette.size) DamagedPng("it has no palette");
    if (colors == Colors::kRgba && file.transparency.size > 256) DamagedPng("tRNS: wrong length");
    return FromPillowIndices(PaletteOf(file), colors);
  }
  if (channels == 1) return FromGray(file, colors);
  if (channels == 2 && file.bits() == 8 && colors == Colors::kStored) return Unconverted(2);
  if (colors == Colors::kRgba && file.transparency.size) {
    const auto keyed = [step = SampleBytes(file),
                        key = Rgba{KeyOf(file, 0), KeyOf(file, 1), KeyOf(file, 2)}](const uint8_t* p) {
      const bool is_key = p[0] == key.r && p[step] == key.g && p[2 * step] == key.b;
      return std::array<uint8_t, 4>{p[0], p[step], p[2 * step], static_cast<uint8_t>(is_key ? 0 : 255)};
    };
    return EachPixel(3 * SampleBytes(file), keyed);
  }
  return FromPngSamples(file, channels, Resolved(colors, file.has_alpha() ? Colors::kRgba : Colors::kRgb),
                        kPillowGray);
}

}  // namespace

void OpenPng(Bytes bytes, const LoadOptions& options, Canvas& canvas) {
  const Chunks chunks(bytes);
  const int orientation = options.orienting == Orienting::kIgnore ? 1 : chunks.Orientation();
  ReadPngSamples(chunks.file, PngEnd::kIgnored, options.limits, [&](const PngShape& shape) {
    return canvas.Start(shape.height, shape.width, ConversionOf(chunks.file, shape.channels, options.colors),
                        orientation);
  });
}

}  // namespace halfpixel::codecs
