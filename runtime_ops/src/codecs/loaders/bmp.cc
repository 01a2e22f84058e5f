#include "codecs/bmp.h"

#include "codecs/loaders/bmp_runs.h"
#include "codecs/loaders/formats.h"

namespace halfpixel::codecs {
namespace {

// Of red, green, blue and alpha.
using Masks = std::array<uint32_t, 4>;

constexpr Masks k555 = {0x7c00, 0x3e0, 0x1f, 0}, k565 = {0xf800, 0x7e0, 0x1f, 0};
constexpr Masks kBgr = {0xff0000, 0xff00, 0xff, 0}, kBgra = {0xff0000, 0xff00, 0xff, 0xff000000};
constexpr size_t kMasksAt = Bitmap::kFileHeader + Bitmap::kInfoHeader, kHeaderWithAlpha = 56;
constexpr int64_t kOpenCvMaxSide = 1 << 20;

template <typename T>
bool IsOneOf(const T& value, std::initializer_list<T> allowed) {
  return std::find(allowed.begin(), allowed.end(), value) != allowed.end();
}

void Require(Bytes file, uint64_t size) {
  if (file.size < size) DamagedBmp("the file is truncated");
}

Masks ReadMasks(Bytes file, size_t at, int count) {
  Require(file, at + 4 * count);
  Masks masks{};
  for (int i = 0; i < count; ++i) masks[i] = LittleEndian32(file.data + at + 4 * i);
  return masks;
}

size_t EntrySize(const Bitmap& bitmap) { return bitmap.header_size == Bitmap::kCoreHeader ? 3 : 4; }
size_t PaletteEnd(const Bitmap& bitmap) {
  return Bitmap::kFileHeader + bitmap.header_size + bitmap.colors * EntrySize(bitmap);
}

Palette ReadPalette(Bytes file, const Bitmap& bitmap) {
  Palette palette;
  if (bitmap.colors > palette.size()) DamagedBmp("its palette has more than 256 colours");
  Require(file, PaletteEnd(bitmap));
  const uint8_t* entry = file.data + Bitmap::kFileHeader + bitmap.header_size;
  for (size_t i = 0; i < bitmap.colors; ++i, entry += EntrySize(bitmap))
    palette[i] = {entry[2], entry[1], entry[0]};
  return palette;
}

// `widen` takes a field and its largest value to 8 bits.
template <typename Widen, typename Gray>
Conversion FromFields(int bits, const Masks& masks, Colors colors, Widen widen, Gray gray) {
  if (bits >= 24 && masks == kBgr) {
    return ToColors(bits / 8, colors, [](const uint8_t* p) { return Rgba{p[2], p[1], p[0]}; }, gray);
  }
  std::array<int, 4> shifts;
  for (int c = 0; c < 4; ++c) shifts[c] = masks[c] ? __builtin_ctz(masks[c]) : 0;
  const auto read = [=](const uint8_t* p) {
    const uint32_t word = bits == 16 ? LittleEndian16(p) : LittleEndian32(p);
    const auto field = [&](int c) -> uint8_t {
      return masks[c] ? widen((word & masks[c]) >> shifts[c], masks[c] >> shifts[c]) : 255;
    };
    return Rgba{field(0), field(1), field(2), field(3)};
  };
  return ToColors(bits / 8, colors, read, gray);
}

Masks PillowMasks(Bytes file, const Bitmap& bitmap) {
  if (bitmap.compression == Bitmap::kNone) return bitmap.bits == 16 ? k555 : kBgr;
  const Masks masks =
      ReadMasks(file, kMasksAt, bitmap.bits == 32 && bitmap.header_size >= kHeaderWithAlpha ? 4 : 3);
  if (bitmap.bits == 32 && masks == Masks{}) return kBgra;
  const bool is_known = bitmap.bits == 16   ? IsOneOf(masks, {k555, k565})
                        : bitmap.bits == 24 ? masks == kBgr
                                            : IsOneOf(masks, {kBgr,
                                                              kBgra,
                                                              {0xff000000, 0xff0000, 0xff00, 0},
                                                              {0xff000000, 0xff0000, 0xff00, 0xff},
                                                              {0xff000000, 0xff00, 0xff, 0},
                                                              {0xff000000, 0xff00, 0xff, 0xff0000},
                                                              {0xff, 0xff00, 0xff0000, 0xff000000}});
  if (!is_known) UnsupportedBmp("unusual bit masks");
  return masks;
}

// Pillow drops a palette that only counts up in gray, or is black and white, and then goes by its length for
// the depth: 8 bits or 1. Returns 0 for any other palette.
int PillowGrayBits(const Palette& palette, size_t colors) {
  for (size_t i = 0; i < colors; ++i) {
    if (!palette[i].is_gray() || palette[i].r != (colors == 2 ? 255 * i : i)) return 0;
  }
  return colors <= 2 ? 1 : 8;
}

[[noreturn]] void RefuseFormat(const Bitmap& bitmap) {
  UnsupportedBmp(std::to_string(bitmap.bits) + " bits a pixel and compression " +
                 std::to_string(bitmap.compression));
}

Conversion FromOpenCvFields(Bytes file, const Bitmap& bitmap, Colors asked) {
  const bool has_fields = bitmap.compression == Bitmap::kBitFields;
  const Colors stored = bitmap.header_size == Bitmap::kCoreHeader ? Colors::kGray
                        : has_fields && bitmap.bits == 32         ? Colors::kBgra
                                                                  : Colors::kBgr;
  const Colors colors = Resolved(asked, stored);
  const auto shifted = [](uint32_t field, uint32_t most) { return field * (256 / (most + 1)); };
  if (bitmap.bits == 16) {
    // It looks for them after the header, even if that is long enough to hold them.
    const Masks masks = has_fields ? ReadMasks(file, Bitmap::kFileHeader + bitmap.header_size, 3) : k555;
    if (!IsOneOf(masks, {k555, k565})) UnsupportedBmp("16 bits a pixel and unusual masks, or a long header,");
    return FromFields(16, masks, colors, shifted, kCodecGray);
  }
  const Masks masks =
      has_fields && bitmap.header_size >= kHeaderWithAlpha ? ReadMasks(file, kMasksAt, 4) : Masks{};
  if (!masks[0] || !masks[1] || !masks[2]) {
    return FromFields(bitmap.bits, has_fields ? kBgra : kBgr, colors, shifted, kCodecGray);
  }
  return FromFields(
      32, masks, colors,
      [](uint32_t field, uint32_t most) { return static_cast<int>(field * (255.0f / most)); },
      [](Rgba p) { return static_cast<int>(0.299f * p.r + 0.587f * p.g + 0.114f * p.b); });
}

}  // namespace

void OpenBmp(Bytes file, const LoadOptions& options, Canvas& canvas) {
  Bitmap bitmap = ReadBitmapHeader(file);
  canvas.output().CheckPixels(bitmap.height, bitmap.width);
  if (!IsOneOf<size_t>(bitmap.header_size, {12, 40, 52, 56, 64, 108, 124})) {
    UnsupportedBmp("a header of " + std::to_string(bitmap.header_size) + " bytes");
  }
  const bool has_palette = bitmap.bits <= 8, has_fields = bitmap.compression == Bitmap::kBitFields;
  if (!IsOneOf(bitmap.bits, {1, 4, 8, 16, 24, 32}) ||
      (bitmap.compression != Bitmap::kNone && !(has_palette ? bitmap.is_rle() : has_fields))) {
    RefuseFormat(bitmap);
  }
  // An offset that is missing, or that forgets the palette, is mended.
  const int64_t header_end = Bitmap::kFileHeader + bitmap.header_size;
  if (has_palette && (bitmap.offset == 0 || bitmap.offset == header_end)) bitmap.offset = PaletteEnd(bitmap);
  if (bitmap.offset == 0) bitmap.offset = std::max<int64_t>(header_end, has_fields ? kMasksAt + 12 : 0);

  int bits = bitmap.bits;
  bool is_bilevel = false;
  Conversion conversion;
  if (has_palette) {
    const Palette palette = ReadPalette(file, bitmap);
    const int gray_bits = PillowGrayBits(palette, bitmap.colors);
    is_bilevel = gray_bits == 1;
    if (gray_bits) bits = gray_bits;
    conversion = FromPillowIndices(gray_bits ? GrayPalette(is_bilevel ? 255 : 1) : palette, options.colors);
  } else {
    const Masks masks = PillowMasks(file, bitmap);
    conversion = FromFields(
        bits, masks, Resolved(options.colors, masks[3] ? Colors::kRgba : Colors::kRgb),
        [](uint32_t field, uint32_t most) { return field * 255 / most; }, kPillowGray);
  }
  if (bitmap.is_rle()) {
    uint8_t* out = canvas.Start(bitmap.height, bitmap.width, std::move(conversion));
    ExpandPillowRuns(file, bitmap, out);
    if (is_bilevel)
      std::replace_if(out, out + bitmap.height * bitmap.width, [](uint8_t index) { return index; }, 1);
    return;
  }
  const int64_t row_size = (bitmap.width * bits + 7) / 8;
  if (row_size > bitmap.stride())
    UnsupportedBmp("fewer than 8 bits a pixel and a gray ramp as their palette");
  Require(file, bitmap.offset + (bitmap.height - 1) * bitmap.stride() + row_size);
  UnpackBitmapRows(file, bitmap, bits, canvas.Start(bitmap.height, bitmap.width, std::move(conversion)));
}

void ImdecodeBmp(Bytes file, const LoadOptions& options, Canvas& canvas) {
  const Bitmap bitmap = ReadBitmapHeader(file);
  canvas.output().CheckPixels(bitmap.height, bitmap.width);
  if (std::max(bitmap.height, bitmap.width) > kOpenCvMaxSide)
    UnsupportedBmp("a side of more than 2^20 pixels");
  const int bits = bitmap.bits;
  const bool is_core = bitmap.header_size == Bitmap::kCoreHeader;
  const bool is_known = bitmap.compression == Bitmap::kNone
                            ? IsOneOf(bits, {1, 4, 8, 24, 32}) || (bits == 16 && !is_core)
                        : bitmap.compression == Bitmap::kBitFields
                            ? bits == 16 || bits == 32
                            : bitmap.is_rle() && bits == (bitmap.compression == Bitmap::kRle4 ? 4 : 8);
  if (!is_known) RefuseFormat(bitmap);

  Conversion conversion;
  if (bits <= 8) {
    const Palette palette = ReadPalette(file, bitmap);
    const bool is_gray = is_core || std::all_of(palette.begin(), palette.begin() + (1 << bits),
                                                [](Rgba p) { return p.is_gray(); });
    conversion =
        FromPalette(palette, Resolved(options.colors, is_gray ? Colors::kGray : Colors::kBgr), kCodecGray);
  } else {
    conversion = FromOpenCvFields(file, bitmap, options.colors);
  }
  if (!bitmap.is_rle()) Require(file, bitmap.offset + bitmap.height * bitmap.stride());
  uint8_t* out = canvas.Start(bitmap.height, bitmap.width, std::move(conversion));
  bitmap.is_rle() ? ExpandOpenCvRuns(file, bitmap, out) : UnpackBitmapRows(file, bitmap, bits, out);
}

}  // namespace halfpixel::codecs
