// OpenCV leaves a still PNG to libpng, whose release there is 1.6.59, and draws an animation's frames itself.
#include "codecs/loaders/exif.h"
#include "codecs/loaders/formats.h"
#include "codecs/loaders/png_colors.h"
#include "codecs/png.h"
#include "codecs/png_gray.h"

namespace halfpixel::codecs {
namespace {

using namespace std::string_view_literals;

struct Extras {
  Bytes exif{};
  bool is_animated = false;
  std::optional<PngChunk> first_frame;
};

// It lies within the image, and is disposed of and blended in known ways.
bool IsSoundFrame(const PngFile& file, Bytes control) {
  const auto fits = [&](int axis) {
    const uint64_t length = BigEndian32(control.data + 4 + 4 * axis);
    return length + BigEndian32(control.data + 12 + 4 * axis) <= BigEndian32(file.header.data + 4 * axis);
  };
  return control.size == 26 && fits(0) && fits(1) && control.data[24] <= 2 && control.data[25] <= 1;
}

// ReadPngChunks has checked that the chunks are whole.
Extras ReadExtras(Bytes bytes, const PngFile& file) {
  Extras extras;
  for (PngChunk chunk = PngChunk::At(bytes.data + kPngSignatureSize); chunk.type != "IEND";
       chunk = PngChunk::At(chunk.end())) {
    const auto require = [&](bool holds) {
      if (!holds) Refuse(chunk, "OpenCV refuses it");
    };
    const Bytes content = chunk.content;
    if (chunk.begin() == bytes.data + kPngSignatureSize) require(chunk.type == "IHDR");
    require(chunk.type[2] <= 'Z');
    if (chunk.type == "eXIf" && !extras.exif.size && chunk.IsIntact() &&
        (HasAt(content, 0, "MM\0*"sv) || HasAt(content, 0, "II*\0"sv))) {
      extras.exif = content;
    }
    if (chunk.type == "fcTL" && extras.is_animated) require(IsSoundFrame(file, content));
    if (chunk.begin() > file.image_chunks.data) continue;
    if (chunk.type == "acTL") {
      require(content.size == 8 && BigEndian32(content.data) > 0);
      extras.is_animated = BigEndian32(content.data) > 1;
    } else if (chunk.type == "bKGD") {
      require(content.size == 1 || content.size == 2 || content.size == 6);
    } else if (chunk.type == "fcTL") {
      require(content.size == 26);
      extras.first_frame = chunk;
    }
  }
  return extras;
}

Conversion ToGray(const PngFile& file, int channels) {
  const GrayMixer mixer(ReadNewerColorSpace(file), std::max(file.bits(), 8), 8);
  if (file.has_palette()) {
    Palette palette = PaletteOf(file);
    for (Rgba& entry : palette) {
      const uint8_t rgb[] = {entry.r, entry.g, entry.b};
      mixer.Mix(rgb, 1, 3, &entry.r, 1);
    }
    return FromPalette(palette, Colors::kGray, [](Rgba p) { return p.r; });
  }
  return {channels * SampleBytes(file), 1,
          [=](const uint8_t* in, int64_t pixels, uint8_t* out) { mixer.Mix(in, pixels, channels, out, 1); }};
}

Conversion ConversionOf(const PngFile& file, int channels, Colors asked, bool is_animated) {
  if (asked == Colors::kStored && file.bits() == 16) {
    throw DecodeError("IMREAD_UNCHANGED gives 16 bits for this PNG, and this model takes 8");
  }
  const bool has_alpha = file.has_alpha() || (file.has_color() && file.transparency.size);
  const Colors colors = Resolved(asked, has_alpha          ? Colors::kBgra
                                        : file.has_color() ? Colors::kBgr
                                                           : Colors::kGray);
  if (colors == Colors::kGray && file.has_color() && !is_animated) return ToGray(file, channels);
  if (colors == Colors::kGray && file.color_type() == 0 && file.bits() == 8) return Unconverted(1);
  if (channels == 1 && file.bits() <= 8) return FromPalette(PaletteOf(file), colors, kCvtColorGray);
  if (colors == Colors::kBgra && !file.has_alpha()) {
    return EachPixel(3, [key = file.transparency.data](const uint8_t* p) {
      const bool is_key = p[0] == key[1] && p[1] == key[3] && p[2] == key[5];
      return std::array<uint8_t, 4>{p[2], p[1], p[0], static_cast<uint8_t>(is_key ? 0 : 255)};
    });
  }
  return FromPngSamples(file, channels, colors, kCvtColorGray);
}

// Whether OpenCV's first frame is the still image, unblended.
bool StartsPlainly(const PngFile& file, const Extras& extras) {
  if (!extras.first_frame || !FillsPng(file, *extras.first_frame) || file.bits() == 16) return false;
  return extras.first_frame->content.data[25] == 0;
}

}  // namespace

void ImdecodePng(Bytes bytes, const LoadOptions& options, Canvas& canvas) {
  const PngFile file = ReadPngChunks(bytes, PngRules::kNewer);
  const Extras extras = ReadExtras(bytes, file);
  if (extras.is_animated && !StartsPlainly(file, extras)) {
    throw DecodeError(
        "animated PNG images whose first frame is hidden, blended or of 16 bits are not supported");
  }
  const bool turns = options.orienting != Orienting::kIgnore && !extras.is_animated;
  const int orientation = turns ? OpenCvOrientation(extras.exif).value_or(1) : 1;
  ReadPngSamples(file, PngEnd::kChecked, options.limits, [&](const PngShape& shape) {
    return canvas.Start(shape.height, shape.width,
                        ConversionOf(file, shape.channels, options.colors, extras.is_animated), orientation);
  });
}

}  // namespace halfpixel::codecs
