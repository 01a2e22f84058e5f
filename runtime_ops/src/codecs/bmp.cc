// BMP: its header and rows, and uncompressed files as TensorFlow and ONNX read them.
#include "codecs/bmp.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace halfpixel::codecs {
namespace {

constexpr size_t kFileHeader = Bitmap::kFileHeader, kInfoHeader = Bitmap::kInfoHeader;

struct PlainBitmap : Bitmap {
  Palette palette;  // for 8 bits or fewer
};

void Require(Bytes file, uint64_t size) {
  if (file.size < size) DamagedBmp("the file is truncated");
}

// What the first 30 bytes say, unless the header is OS/2's.
Bitmap ReadGeometry(Bytes file) {
  const auto field = [&](size_t at) -> int64_t {
    return static_cast<int32_t>(LittleEndian32(file.data + at));
  };
  const int bits = static_cast<int16_t>(LittleEndian16(file.data + 28));
  return {field(10), field(18), std::abs(field(22)), field(22) < 0, bits};
}

void CheckGeometry(const Bitmap& bitmap) {
  if (bitmap.width <= 0 || bitmap.height == 0 || bitmap.offset < 0) DamagedBmp("its header is corrupt");
}

uint8_t IndexAt(const uint8_t* row, int64_t x, int bits) {
  return row[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1 << bits) - 1);
}

// Takes whole bytes a pixel, and reads palette indices as gray levels.
void AssumeRawPixels(PlainBitmap& bitmap) {
  const int bytes = bitmap.bits / 8;
  if (bytes != 1 && bytes != 3 && bytes != 4) UnsupportedBmp(std::to_string(bitmap.bits) + " bits a pixel");
  bitmap.bits = bytes * 8;
  bitmap.palette = GrayPalette();
}

void ReadPixelFormat(Bytes file, PlainBitmap& bitmap) {
  bitmap.header_size = LittleEndian32(file.data + kFileHeader);
  if (bitmap.header_size < kInfoHeader) UnsupportedBmp("an OS/2 header");
  Require(file, bitmap.HeaderEnd());
  const int bits = bitmap.bits;
  if (bits != 1 && bits != 4 && bits != 8 && bits != 24 && bits != 32) {
    UnsupportedBmp(std::to_string(bits) + " bits a pixel");
  }
  const uint32_t compression = LittleEndian32(file.data + 30);
  const bool usual_masks = compression == Bitmap::kBitFields && bits == 32 && file.size >= kMasksAt + 12 &&
                           ReadMasks(file, kMasksAt, 3) == kBgrMasks;
  if (compression != Bitmap::kNone && !usual_masks) UnsupportedBmp("compression or unusual bit masks");
  if (bits > 8) return;

  const uint32_t used = LittleEndian32(file.data + 46);
  bitmap.colors = used ? std::min(used, 256u) : 1u << bits;
  bitmap.palette = ReadPalette(file, bitmap);
}

PlainBitmap ReadHeader(Bytes file, bool full_header) {
  Require(file, 32);
  PlainBitmap bitmap{ReadGeometry(file), {}};
  if (full_header) {
    ReadPixelFormat(file, bitmap);
  } else {
    AssumeRawPixels(bitmap);
  }
  CheckGeometry(bitmap);
  return bitmap;
}

void ConvertRow(const PlainBitmap& bitmap, const uint8_t* in, int channels, uint8_t* out) {
  const int bits = bitmap.bits;
  for (int64_t x = 0, width = bitmap.width; x < width; ++x, out += channels) {
    const uint8_t* pixel = in + x * bits / 8;
    const Rgba color = bits > 8 ? Rgba{pixel[2], pixel[1], pixel[0]} : bitmap.palette[IndexAt(in, x, bits)];
    out[0] = color.r;
    if (channels == 1) continue;
    out[1] = color.g;
    out[2] = color.b;
    if (channels == 4) out[3] = bits == 32 ? pixel[3] : 255;
  }
}

}  // namespace

Bitmap ReadBitmapHeader(Bytes file) {
  Require(file, kFileHeader + 4);
  const size_t size = LittleEndian32(file.data + kFileHeader);
  if (size != Bitmap::kCoreHeader && size < kInfoHeader)
    UnsupportedBmp("a header of " + std::to_string(size) + " bytes");
  Require(file, kFileHeader + size);
  const auto word = [&](size_t at) -> int { return LittleEndian16(file.data + at); };
  Bitmap bitmap = size == Bitmap::kCoreHeader
                      ? Bitmap{LittleEndian32(file.data + 10), word(18), word(20), false, word(24)}
                      : ReadGeometry(file);
  CheckGeometry(bitmap);
  bitmap.header_size = size;
  if (size != Bitmap::kCoreHeader) {
    bitmap.compression = LittleEndian32(file.data + 30);
    bitmap.colors = LittleEndian32(file.data + 46);
  }
  if (bitmap.colors == 0 && bitmap.bits > 0 && bitmap.bits <= 8) bitmap.colors = 1 << bitmap.bits;
  return bitmap;
}

Masks ReadMasks(Bytes file, size_t at, int count) {
  Require(file, at + 4 * count);
  Masks masks{};
  for (int i = 0; i < count; ++i) masks[i] = LittleEndian32(file.data + at + 4 * i);
  return masks;
}

Palette ReadPalette(Bytes file, const Bitmap& bitmap) {
  Palette palette;
  if (bitmap.colors > palette.size()) DamagedBmp("its palette has more than 256 colours");
  Require(file, bitmap.PaletteEnd());
  const uint8_t* entry = file.data + bitmap.HeaderEnd();
  for (size_t i = 0; i < bitmap.colors; ++i, entry += bitmap.EntrySize())
    palette[i] = {entry[2], entry[1], entry[0]};
  return palette;
}

void RequireRows(Bytes file, const Bitmap& bitmap, int64_t last_row_size) {
  const uint64_t earlier_rows = ElementCount({bitmap.height - 1, bitmap.stride()});
  Require(file, bitmap.offset + earlier_rows + last_row_size);
}

void UnpackBitmapRows(Bytes file, const Bitmap& bitmap, int bits, uint8_t* out) {
  const int64_t size = bitmap.width * std::max(bits / 8, 1);
  for (int64_t y = 0; y < bitmap.height; ++y, out += size) {
    const uint8_t* row = file.data + bitmap.offset + bitmap.StoredRow(y) * bitmap.stride();
    if (bits >= 8) std::memcpy(out, row, size);
    for (int64_t x = 0; bits < 8 && x < size; ++x) out[x] = IndexAt(row, x, bits);
  }
}

void DecodeBmp(Bytes file, const DecodeOptions& options, Output& output) {
  if (options.channels == 1) throw DecodeError("a BMP decodes to 0, 3 or 4 channels, not 1");
  const PlainBitmap bitmap = ReadHeader(file, options.bmp_full_header);
  options.limits.CheckPixels(bitmap.height, bitmap.width);
  const int64_t available = static_cast<int64_t>(file.size) - bitmap.offset;
  if (available / bitmap.stride() < bitmap.height) DamagedBmp("the file is truncated, or compressed");
  const int64_t excess = available - bitmap.stride() * bitmap.height;
  if (excess > 0 && !options.bmp_full_header)
    DamagedBmp(std::to_string(excess) + " bytes follow its last row");

  const int own_channels = bitmap.bits <= 8 && options.bmp_full_header ? 3 : bitmap.bits / 8;
  const int channels = options.channels ? options.channels : own_channels;
  uint8_t* out = output.Image(bitmap.height, bitmap.width, channels);
  for (int64_t y = 0; y < bitmap.height; ++y, out += bitmap.width * channels) {
    ConvertRow(bitmap, file.data + bitmap.offset + bitmap.StoredRow(y) * bitmap.stride(), channels, out);
  }
  output.WidenByShifting();
}

}  // namespace halfpixel::codecs
