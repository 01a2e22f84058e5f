// PNG, through libpng. Its transforms define every conversion; png_rows.h is a shortcut for plain files.
#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <new>

#include "codecs/formats.h"
#include "codecs/png_rows.h"

namespace halfpixel::codecs {
namespace {

constexpr int64_t kMaxDeflateRatio = 1032;
constexpr size_t kChunkHeader = 8;

[[noreturn]] void Damaged(const std::string& cause) { throw DamagedFile("invalid PNG: " + cause); }

class Reader {
 public:
  explicit Reader(Bytes file) : rest(file) {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, Fail, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (!info) {
      png_destroy_read_struct(&png, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png, this, Read);
  }
  Reader(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  // Turns libpng's errors into exceptions. They jump out of `calls`, which must own nothing.
  template <typename Calls>
  auto Guarded(Calls calls) {
    if (setjmp(png_jmpbuf(png))) Damaged(message_);
    return calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;
  Bytes rest;

 private:
  static void Fail(png_structp png, png_const_charp message) {
    auto* self = static_cast<Reader*>(png_get_error_ptr(png));
    std::snprintf(self->message_, sizeof self->message_, "%s", message);
    png_longjmp(png, 1);
  }

  static void Read(png_structp png, png_bytep out, size_t size) {
    Bytes& rest = static_cast<Reader*>(png_get_io_ptr(png))->rest;
    if (size > rest.size) png_error(png, "the file is truncated");
    if (size > 0) std::memcpy(out, rest.data, size);
    rest = {rest.data + size, rest.size - size};
  }

  char message_[256] = "";
};

struct Header {
  int64_t height, width;
  int bits, color_type, channels;
  bool interlaced, has_transparency;

  bool has_palette() const { return color_type == PNG_COLOR_TYPE_PALETTE; }
};

// Leaves the reader just past the header of the first IDAT chunk.
Header ReadHeader(png_structp png, png_infop info) {
  // Text changes no pixel, and a small file can hold gigabytes of it, compressed.
  static constexpr png_byte kSkipped[] = "tEXt\0zTXt\0iTXt\0sPLT";
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, kSkipped, sizeof kSkipped / 5);
  png_read_info(png, info);
  return {png_get_image_height(png, info),
          png_get_image_width(png, info),
          png_get_bit_depth(png, info),
          png_get_color_type(png, info),
          png_get_channels(png, info),
          png_get_interlace_type(png, info) != PNG_INTERLACE_NONE,
          png_get_valid(png, info, PNG_INFO_tRNS) != 0};
}

void RequestChannels(png_structp png, const Header& header, int channels) {
  const bool has_alpha = header.color_type & PNG_COLOR_MASK_ALPHA;
  const bool has_color = header.color_type & PNG_COLOR_MASK_COLOR;
  if (channels % 2 == 1) {
    if (has_alpha || header.has_transparency) png_set_strip_alpha(png);
  } else if (!has_alpha && header.has_transparency) {
    png_set_tRNS_to_alpha(png);
  } else if (!has_alpha) {
    // The largest value of the file's depth, which below 8 bits is not 255.
    png_set_add_alpha(png, (1 << header.bits) - 1, PNG_FILLER_AFTER);
  }
  if (header.has_palette()) png_set_palette_to_rgb(png);
  if (!has_color && header.bits < 8) png_set_expand_gray_1_2_4_to_8(png);
  if (has_color && channels < 3) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (!has_color && channels >= 3) png_set_gray_to_rgb(png);
}

void ReadRows(png_structp png, png_infop info, const Header& header, int channels, int bits, uint8_t* out) {
  RequestChannels(png, header, channels);
  if (header.bits > bits) png_set_strip_16(png);
  if (bits == 16 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) png_set_swap(png);
  png_set_packing(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const size_t stride = header.width * channels * bits / 8;
  if (png_get_rowbytes(png, info) != stride) png_error(png, "its chunks contradict each other");
  for (int pass = 0; pass < passes; ++pass) {
    for (int64_t y = 0; y < header.height; ++y) png_read_row(png, out + y * stride, nullptr);
  }
  png_read_end(png, info);
}

bool IsPlain(const Header& header, int channels) {
  return header.bits == 8 && !header.interlaced && !header.has_palette() &&
         (channels == header.channels || channels == 3);
}

}  // namespace

void DecodePng(Bytes file, const DecodeOptions& options, Output& output) {
  Reader reader(file);
  const Header header = reader.Guarded([&] { return ReadHeader(reader.png, reader.info); });
  output.CheckPixels(header.height, header.width);
  const int64_t stored_bytes = header.height * header.width * header.channels * header.bits / 8;
  if (stored_bytes / kMaxDeflateRatio > static_cast<int64_t>(reader.rest.size)) {
    Damaged("the file is truncated");
  }

  const int own_channels = !header.has_palette() ? header.channels : header.has_transparency ? 4 : 3;
  const int channels = options.channels ? options.channels : own_channels;
  const int bits = header.bits == 16 && options.sample != Sample::kUint8 ? 16 : 8;
  uint8_t* out = output.Image(header.height, header.width, channels);
  const Bytes chunks{reader.rest.data - kChunkHeader, reader.rest.size + kChunkHeader};
  if (!IsPlain(header, channels) ||
      !TryReadPlainRows(chunks, header.height, header.width, header.channels, channels, out)) {
    reader.Guarded([&] { ReadRows(reader.png, reader.info, header, channels, bits, out); });
  }
  output.WidenByStretching(bits);
}

}  // namespace halfpixel::codecs
