#include "codecs/bmp.h"

#include "codecs/loaders/bmp_runs.h"
#include "codecs/loaders/formats.h"

namespace halfpixel::codecs {
namespace {

constexpr Masks k555 = {0x7c00, 0x3e0, 0x1f, 0}, k565 = {0xf800, 0x7e0, 0x1f, 0};
constexpr Masks kBgraMasks = {0xff0000, 0xff00, 0xff, 0xff000000};
constexpr size_t kHeaderWithAlpha = 56;
constexpr int64_t kOpenCvMaxSide = 1 << 20;

template <typename T>
bool IsOneOf(const T& value, std::initializer_list<T> allowed) {
  return std::find(allowed.begin(), allowed.end(), value) != allowed.end();
}

// `widen` takes a field and its largest value to 8 bits.
template <typename Widen, typename Gray>
Conversion FromFields(int bits, const Masks& masks, Colors colors, Widen widen, Gray gray) {
  if (bits >= 24 && masks == kBgrMasks) {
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
  if (bitmap.compression == Bitmap::kNone) return bitmap.bits == 16 ? k555 : kBgrMasks;
  const Masks masks =
      ReadMasks(file, kMasksAt, bitmap.bits == 32 && bitmap.header_size >= kHeaderWithAlpha ? 4 : 3);
  if (bitmap.bits == 32 && masks == Masks{}) return kBgraMasks;
  const bool is_known = bitmap.bits == 16   ? IsOneOf(masks, {k555, k565})
                        : bitmap.bits == 24 ? masks == kBgrMasks
                                            : IsOneOf(masks, {kBgrMasks,
                                                              kBgraMasks,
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
  const Colors stored = bitmap.is_core()                  ? Colors::kGray
                        : has_fields && bitmap.bits == 32 ? Colors::kBgra
                                                          : Colors::kBgr;
  const Colors colors = Resolved(asked, stored);
  const auto shifted = [](uint32_t field, uint32_t most) { return field * (256 / (most + 1)); };
  if (bitmap.bits == 16) {
    // It looks for them after the header, even if that is long enough to hold them.
    const Masks masks = has_fields ? ReadMasks(file, bitmap.HeaderEnd(), 3) : k555;
    if (!IsOneOf(masks, {k555, k565})) UnsupportedBmp("16 bits a pixel and unusual masks, or a long header,");
    return FromFields(16, masks, colors, shifted, kCodecGray);
  }
  const Masks masks =
      has_fields && bitmap.header_size >= kHeaderWithAlpha ? ReadMasks(file, kMasksAt, 4) : Masks{};
  if (!masks[0] || !masks[1] || !masks[2]) {
    return FromFields(bitmap.bits, has_fields ? kBgraMasks : kBgrMasks, colors, shifted, kCodecGray);
  }
  return FromFields(
      32, masks, colors,
      [](uint32_t field, uint32_t most) { return static_cast<int>(field * (255.0f / most)); },
      [](Rgba p) { return static_cast<int>(0.299f * p.r + 0.587f * p.g + 0.114f * p.b); });
}

}  // namespace

void OpenBmp(Bytes file, const LoadOptions& options, Canvas& canvas) {
  Bitmap bitmap = ReadBitmapHeader(file);
  options.limits.CheckPixels(bitmap.height, bitmap.width);
  if (!IsOneOf<size_t>(bitmap.header_size, {12, 40, 52, 56, 64, 108, 124})) {
    UnsupportedBmp("a header of " + std::to_string(bitmap.header_size) + " bytes");
  }
  const bool has_palette = bitmap.bits <= 8, has_fields = bitmap.compression == Bitmap::kBitFields;
  if (!IsOneOf(bitmap.bits, {1, 4, 8, 16, 24, 32}) ||
      (bitmap.compression != Bitmap::kNone && !(has_palette ? bitmap.is_rle() : has_fields))) {
    RefuseFormat(bitmap);
  }
  // An offset that is missing, or that forgets the palette, is mended.
  const int64_t header_end = bitmap.HeaderEnd();
  if (has_palette && (bitmap.offset == 0 || bitmap.offset == header_end)) bitmap.offset = bitmap.PaletteEnd();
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
  RequireRows(file, bitmap, row_size);
  UnpackBitmapRows(file, bitmap, bits, canvas.Start(bitmap.height, bitmap.width, std::move(conversion)));
}

void ImdecodeBmp(Bytes file, const LoadOptions& options, Canvas& canvas) {
  const Bitmap bitmap = ReadBitmapHeader(file);
  options.limits.CheckPixels(bitmap.height, bitmap.width);
  if (std::max(bitmap.height, bitmap.width) > kOpenCvMaxSide)
    UnsupportedBmp("a side of more than 2^20 pixels");
  const int bits = bitmap.bits;
  const bool is_core = bitmap.is_core();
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
  if (!bitmap.is_rle()) RequireRows(file, bitmap, bitmap.stride());
  uint8_t* out = canvas.Start(bitmap.height, bitmap.width, std::move(conversion));
  bitmap.is_rle() ? ExpandOpenCvRuns(file, bitmap, out) : UnpackBitmapRows(file, bitmap, bits, out);
}

}  // namespace halfpixel::codecs
