// Uncompressed BMP.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "codecs/formats.h"

namespace halfpixel::codecs {
namespace {

constexpr size_t kFileHeader = 14;
constexpr size_t kInfoHeader = 40;

using Color = std::array<uint8_t, 3>;

struct Bitmap {
  int64_t offset, width, height;
  bool top_down;
  int bits;
  std::array<Color, 256> palette;  // for 8 bits or fewer

  int64_t stride() const { return (width * bits + 31) / 32 * 4; }
};

[[noreturn]] void Damaged(const std::string& cause) { throw DamagedFile("invalid BMP: " + cause); }

[[noreturn]] void Unsupported(const std::string& kind) {
  throw DecodeError("BMP images with " + kind + " are not supported");
}

// Takes whole bytes a pixel, and reads palette indices as gray levels.
void AssumeRawPixels(Bitmap& bitmap) {
  const int bytes = bitmap.bits / 8;
  if (bytes != 1 && bytes != 3 && bytes != 4) Unsupported(std::to_string(bitmap.bits) + " bits a pixel");
  bitmap.bits = bytes * 8;
  for (int i = 0; i < 256; ++i) bitmap.palette[i].fill(i);
}

void ReadPixelFormat(Bytes file, Bitmap& bitmap) {
  const size_t header = LittleEndian32(file.data + kFileHeader);
  if (header < kInfoHeader) Unsupported("an OS/2 header");
  if (file.size < kFileHeader + header) Damaged("the file is truncated");
  const int bits = bitmap.bits;
  if (bits != 1 && bits != 4 && bits != 8 && bits != 24 && bits != 32) {
    Unsupported(std::to_string(bits) + " bits a pixel");
  }
  const uint32_t compression = LittleEndian32(file.data + 30);
  const uint8_t* masks = file.data + kFileHeader + kInfoHeader;
  const bool usual_masks = compression == 3 && bits == 32 && file.size >= kFileHeader + kInfoHeader + 12 &&
                           LittleEndian32(masks) == 0xff0000 && LittleEndian32(masks + 4) == 0xff00 &&
                           LittleEndian32(masks + 8) == 0xff;
  if (compression != 0 && !usual_masks) Unsupported("compression or unusual bit masks");
  if (bits > 8) return;

  const uint32_t used = LittleEndian32(file.data + 46);
  const size_t colors = used ? std::min(used, 256u) : 1u << bits;
  if (file.size < kFileHeader + header + 4 * colors) Damaged("the file is truncated");
  const uint8_t* entry = file.data + kFileHeader + header;
  for (size_t i = 0; i < colors; ++i, entry += 4) bitmap.palette[i] = {entry[2], entry[1], entry[0]};
}

Bitmap ReadHeader(Bytes file, bool full_header) {
  if (file.size < 32) Damaged("the file is truncated");
  const auto field = [&](size_t at) -> int64_t {
    return static_cast<int32_t>(LittleEndian32(file.data + at));
  };
  const int bits = static_cast<int16_t>(LittleEndian16(file.data + 28));
  Bitmap bitmap{field(10), field(18), std::abs(field(22)), field(22) < 0, bits, {}};
  if (full_header) {
    ReadPixelFormat(file, bitmap);
  } else {
    AssumeRawPixels(bitmap);
  }
  if (bitmap.width <= 0 || bitmap.height == 0 || bitmap.offset < 0) Damaged("its header is corrupt");
  return bitmap;
}

void ConvertRow(const Bitmap& bitmap, const uint8_t* in, int channels, uint8_t* out) {
  const int bits = bitmap.bits;
  for (int64_t x = 0, width = bitmap.width; x < width; ++x, out += channels) {
    const uint8_t* pixel = in + x * bits / 8;
    const Color color = bits > 8 ? Color{pixel[2], pixel[1], pixel[0]}
                                 : bitmap.palette[*pixel >> (8 - bits - x * bits % 8) & ((1 << bits) - 1)];
    out[0] = color[0];
    if (channels == 1) continue;
    out[1] = color[1];
    out[2] = color[2];
    if (channels == 4) out[3] = bits == 32 ? pixel[3] : 255;
  }
}

}  // namespace

void DecodeBmp(Bytes file, const DecodeOptions& options, Output& output) {
  if (options.channels == 1) throw DecodeError("a BMP decodes to 0, 3 or 4 channels, not 1");
  const Bitmap bitmap = ReadHeader(file, options.bmp_full_header);
  output.CheckPixels(bitmap.height, bitmap.width);
  const int64_t available = static_cast<int64_t>(file.size) - bitmap.offset;
  if (available / bitmap.stride() < bitmap.height) Damaged("the file is truncated, or compressed");
  const int64_t excess = available - bitmap.stride() * bitmap.height;
  if (excess > 0 && !options.bmp_full_header) Damaged(std::to_string(excess) + " bytes follow its last row");

  const int own_channels = bitmap.bits <= 8 && options.bmp_full_header ? 3 : bitmap.bits / 8;
  const int channels = options.channels ? options.channels : own_channels;
  uint8_t* out = output.Image(bitmap.height, bitmap.width, channels);
  for (int64_t y = 0; y < bitmap.height; ++y, out += bitmap.width * channels) {
    const int64_t stored = bitmap.top_down ? y : bitmap.height - 1 - y;
    ConvertRow(bitmap, file.data + bitmap.offset + stored * bitmap.stride(), channels, out);
  }
  output.WidenByShifting();
}

}  // namespace halfpixel::codecs
