// PNG. libpng unpacks the rows, unless png_rows.h does. It sees no chunk on which its releases disagree.
#include "codecs/png.h"

#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <new>

#include "codecs/png_gray.h"
#include "codecs/png_rows.h"

namespace halfpixel::codecs {
namespace {

constexpr int64_t kMaxDeflateRatio = 1032;
constexpr uint32_t kMaxSide = 1'000'000;
// A stream's bad end is forgiven unless it is read together with the last row, so this size matters.
constexpr size_t kReadSize = 8192, kPillowReadSize = 65536;
constexpr uint8_t kEndChunk[PngChunk::kFraming] = {0, 0, 0, 0, 'I', 'E', 'N', 'D'};

// All that libpng reads before the pixels. It is told to ignore checksums, so they are left at zero.
std::vector<uint8_t> HeadOf(const PngFile& file) {
  std::vector<uint8_t> head;
  for (const auto& [type, content] :
       {std::pair{"IHDR", file.header}, {"PLTE", file.palette}, {"tRNS", file.transparency}}) {
    if (content.size == 0) continue;
    head.resize(head.size() + PngChunk::kFraming + content.size);
    uint8_t* chunk = &head[head.size() - PngChunk::kFraming - content.size];
    png_save_uint_32(chunk, content.size);
    std::memcpy(chunk + 4, type, 4);
    std::memcpy(chunk + 8, content.data, content.size);
  }
  return head;
}

class Reader {
 public:
  explicit Reader(const PngFile& file, PngEnd end = PngEnd::kChecked)
      : head_(HeadOf(file)),
        parts_{{{head_.data(), head_.size()},
                file.image_chunks,
                {kEndChunk, end == PngEnd::kChecked ? sizeof kEndChunk : 0}}} {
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
    if (setjmp(png_jmpbuf(png))) DamagedPng(message_);
    return calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void Fail(png_structp png, png_const_charp message) {
    auto* self = static_cast<Reader*>(png_get_error_ptr(png));
    std::snprintf(self->message_, sizeof self->message_, "%s", message);
    png_longjmp(png, 1);
  }

  static void Read(png_structp png, png_bytep out, size_t size) {
    for (Bytes& part : static_cast<Reader*>(png_get_io_ptr(png))->parts_) {
      const size_t taken = std::min(size, part.size);
      out = std::copy_n(part.data, taken, out);
      part = From(part, taken);
      size -= taken;
    }
    if (size > 0) png_error(png, "the file is truncated");
  }

  const std::vector<uint8_t> head_;
  std::array<Bytes, 3> parts_;
  char message_[256] = "";
};

PngShape ReadHeader(png_structp png, png_infop info) {
  png_set_sig_bytes(png, 8);
  png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
  // A build of libpng may have other defaults.
  png_set_user_limits(png, kMaxSide, kMaxSide);
  png_set_chunk_malloc_max(png, 0);
  png_set_compression_buffer_size(png, kReadSize);
  png_set_benign_errors(png, 1);
  png_read_info(png, info);
  return {png_get_image_height(png, info), png_get_image_width(png, info), png_get_channels(png, info),
          png_get_interlace_type(png, info) != PNG_INTERLACE_NONE};
}

void RequestChannels(png_structp png, const PngFile& file, int channels) {
  if (channels % 2 == 1) {
    if (file.has_alpha() || file.transparency.size) png_set_strip_alpha(png);
  } else if (file.transparency.size) {
    png_set_tRNS_to_alpha(png);
  } else if (!file.has_alpha()) {
    // The largest value of the file's depth, which below 8 bits is not 255.
    png_set_add_alpha(png, (1 << file.bits()) - 1, PNG_FILLER_AFTER);
  }
  if (file.has_palette()) png_set_palette_to_rgb(png);
  if (!file.has_color() && file.bits() < 8) png_set_expand_gray_1_2_4_to_8(png);
  if (!file.has_color() && channels >= 3) png_set_gray_to_rgb(png);
}

void StartRows(png_structp png, png_infop info, size_t stride) {
  png_read_update_info(png, info);
  if (png_get_rowbytes(png, info) != stride) png_error(png, "its chunks contradict each other");
}

void ReadPasses(png_structp png, png_infop info, int64_t height, size_t stride, uint8_t* out) {
  const int passes = png_set_interlace_handling(png);
  StartRows(png, info, stride);
  for (int pass = 0; pass < passes; ++pass) {
    for (int64_t y = 0; y < height; ++y) png_read_row(png, out + y * stride, nullptr);
  }
  png_read_end(png, nullptr);
}

void ReadRows(Reader& reader, const PngFile& file, const PngShape& header, int channels, int bits,
              uint8_t* out) {
  reader.Guarded([&, png = reader.png] {
    RequestChannels(png, file, channels);
    if (file.bits() > bits) png_set_strip_16(png);
    if (bits == 16) png_set_swap(png);
    ReadPasses(png, reader.info, header.height, header.width * channels * bits / 8, out);
  });
}

// Takes an interlaced file's passes as they come, so that its colours are never held whole.
void ReadGrayRows(Reader& reader, const PngFile& file, const PngShape& header, const GrayMixer& mixer,
                  int bits, uint8_t* out) {
  std::vector<uint8_t> row(header.width * (file.bits() == 16 ? 6 : 3));
  const auto read_pass = [&](int64_t top, int64_t left, int down, int across) {
    for (int64_t y = top; y < header.height && left < header.width; y += down) {
      png_read_row(reader.png, row.data(), nullptr);
      const size_t width = (header.width - left + across - 1) / across;
      mixer.Mix(row.data(), width, 3, out + (y * header.width + left) * bits / 8, across);
    }
  };
  reader.Guarded([&] {
    RequestChannels(reader.png, file, 3);
    StartRows(reader.png, reader.info, row.size());
    if (!header.interlaced) read_pass(0, 0, 1, 1);
    for (int pass = 0; header.interlaced && pass < PNG_INTERLACE_ADAM7_PASSES; ++pass) {
      read_pass(PNG_PASS_START_ROW(pass), PNG_PASS_START_COL(pass), PNG_PASS_ROW_OFFSET(pass),
                PNG_PASS_COL_OFFSET(pass));
    }
    png_read_end(reader.png, nullptr);
  });
}

PngShape ReadCheckedHeader(Reader& reader, const PngFile& file, const Limits& limits) {
  const PngShape header = reader.Guarded([&] { return ReadHeader(reader.png, reader.info); });
  limits.CheckPixels(header.height, header.width);
  const int64_t stored_bytes = header.height * header.width * header.channels * file.bits() / 8;
  if (stored_bytes / kMaxDeflateRatio > static_cast<int64_t>(file.image_chunks.size)) {
    DamagedPng("the file is truncated");
  }
  return header;
}

bool IsPastLastRow(png_structp png, const PngShape& header) {
  return header.interlaced ? png_get_current_pass_number(png) >= PNG_INTERLACE_ADAM7_PASSES
                           : png_get_current_row_number(png) >= header.height;
}

}  // namespace

void ReadPngSamples(const PngFile& original, PngEnd end, const Limits& limits,
                    const std::function<uint8_t*(const PngShape&)>& prepare) {
  // Indices unpack as gray levels do, and libpng then has no palette to hold them against.
  uint8_t fields[13];
  std::memcpy(fields, original.header.data, sizeof fields);
  if (original.has_palette() && original.bits() <= 8) fields[9] = PNG_COLOR_TYPE_GRAY;
  const PngFile file{{fields, sizeof fields}, {}, {}, original.image_chunks, {}};
  Reader reader(file, end);
  const PngShape header = ReadCheckedHeader(reader, file, limits);
  uint8_t* out = prepare(header);
  if (file.bits() == 8 && !header.interlaced &&
      TryReadPlainRows(file.image_chunks, header.height, header.width, header.channels, header.channels,
                       std::nullopt, out)) {
    return;
  }
  try {
    reader.Guarded([&, png = reader.png] {
      png_set_packing(png);
      if (end == PngEnd::kIgnored) png_set_compression_buffer_size(png, kPillowReadSize);
      ReadPasses(png, reader.info, header.height,
                 header.width * header.channels * (file.bits() == 16 ? 2 : 1), out);
    });
  } catch (const DamagedFile&) {
    if (end == PngEnd::kChecked || !IsPastLastRow(reader.png, header)) throw;
  }
}

void DecodePng(Bytes bytes, const DecodeOptions& options, Output& output) {
  const PngFile file = ReadPngChunks(bytes, PngRules::kTensorFlow);
  Reader reader(file);
  const PngShape header = ReadCheckedHeader(reader, file, options.limits);

  const int own_channels = !file.has_palette() ? header.channels : file.transparency.size ? 4 : 3;
  const int channels = options.channels ? options.channels : own_channels;
  const int bits = file.bits() == 16 && options.sample != Sample::kUint8 ? 16 : 8;
  std::optional<GrayMixer> mixer;
  if (file.has_color() && channels == 1) mixer.emplace(ReadColorSpace(file), std::max(file.bits(), 8), bits);
  uint8_t* out = output.Image(header.height, header.width, channels);
  const bool is_plain = file.bits() == 8 && !header.interlaced && !file.has_palette() &&
                        (channels == header.channels || channels == 3 || mixer);
  if (!is_plain || !TryReadPlainRows(file.image_chunks, header.height, header.width, header.channels,
                                     channels, mixer, out)) {
    mixer ? ReadGrayRows(reader, file, header, *mixer, bits, out)
          : ReadRows(reader, file, header, channels, bits, out);
  }
  output.WidenByStretching(bits);
}

}  // namespace halfpixel::codecs
