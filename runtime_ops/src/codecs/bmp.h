// The parts of a BMP. What its fields mean is for each reader to say.
#pragma once

#include "codecs/formats.h"
#include "codecs/palette.h"

namespace halfpixel::codecs {

struct Bitmap {
  static constexpr size_t kFileHeader = 14, kCoreHeader = 12, kInfoHeader = 40;
  enum Compression : uint32_t { kNone, kRle8, kRle4, kBitFields };

  int64_t stride() const { return (width * bits + 31) / 32 * 4; }
  // Where row y, from the top, is stored.
  int64_t StoredRow(int64_t y) const { return top_down ? y : height - 1 - y; }
  size_t HeaderEnd() const { return kFileHeader + header_size; }
  size_t EntrySize() const { return is_core() ? 3 : 4; }
  size_t PaletteEnd() const { return HeaderEnd() + colors * EntrySize(); }
  bool is_core() const { return header_size == kCoreHeader; }
  bool is_rle() const { return compression == kRle8 || compression == kRle4; }

  int64_t offset, width, height;
  bool top_down;
  int bits;
  size_t header_size = 0;
  uint32_t compression = kNone;
  // In the palette, which follows the header.
  uint64_t colors = 0;
};

// Of red, green, blue and alpha.
using Masks = std::array<uint32_t, 4>;

constexpr Masks kBgrMasks = {0xff0000, 0xff00, 0xff, 0};
constexpr size_t kMasksAt = Bitmap::kFileHeader + Bitmap::kInfoHeader;

// Of any version, with OS/2's. Only the dimensions are checked.
Bitmap ReadBitmapHeader(Bytes file);
Masks ReadMasks(Bytes file, size_t at, int count);
Palette ReadPalette(Bytes file, const Bitmap& bitmap);

// Throws unless the file holds every uncompressed row, and `last_row_size` bytes of the last.
void RequireRows(Bytes file, const Bitmap& bitmap, int64_t last_row_size);

// The rows of an uncompressed file, from the top, with a byte for each palette index. `bits` overrides the
// depth, but not the stride. The caller has checked that the rows are there.
void UnpackBitmapRows(Bytes file, const Bitmap& bitmap, int bits, uint8_t* out);

[[noreturn]] inline void DamagedBmp(const std::string& cause) { throw DamagedFile("invalid BMP: " + cause); }

[[noreturn]] inline void UnsupportedBmp(const std::string& kind) {
  throw DecodeError("BMP images with " + kind + " are not supported");
}

}  // namespace halfpixel::codecs
