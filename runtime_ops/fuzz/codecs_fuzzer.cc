// Decodes and loads arbitrary files with arbitrary options, gives them to the ops that take one, and holds
// our inflate against zlib's. An input is a file followed by kOptionBytes bytes that choose the options.
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "arbitrary_call.h"
#include "codecs/inflate.h"
#include "codecs/load.h"
#include "ops/registry.h"

namespace halfpixel::codecs {
namespace {

constexpr size_t kOptionBytes = 8;

void PutBigEndian32(uint32_t value, uint8_t* out) {
  for (int i = 0; i < 4; ++i) out[i] = value >> (24 - 8 * i);
}

// Without this, nearly every change to a PNG would stop at a checksum.
void RepairChunkChecksums(std::vector<uint8_t>& file) {
  if (file.empty() || file[0] != 0x89) return;
  for (size_t at = 8, length; at + 12 <= file.size(); at += length + 12) {
    length = BigEndian32(&file[at]);
    if (length > file.size() - at - 12) return;
    PutBigEndian32(crc32(0, &file[at + 4], length + 4), &file[at + 8 + length]);
  }
}

DecodeOptions OptionsFrom(const uint8_t* bytes) {
  constexpr int kChannels[] = {0, 1, 3, 4};
  DecodeOptions options;
  options.formats |= kWebp;
  options.channels = kChannels[bytes[0] & 3];
  options.frames = static_cast<Frames>(bytes[0] >> 2 & 3);
  options.sample = static_cast<Sample>((bytes[0] >> 4) % 3);
  options.bmp_full_header = bytes[1] & 1;
  options.jpeg.accurate_dct = bytes[1] & 2;
  options.jpeg.fancy_upsampling = bytes[1] & 4;
  options.jpeg.recover_truncated = bytes[1] & 8;
  options.jpeg.min_fraction = bytes[1] & 16 ? 0 : 1;
  options.jpeg.shrink = 1 << (bytes[1] >> 5 & 3);
  if (bytes[1] & 128) options.jpeg.window = {bytes[2] - 1, bytes[3] - 1, bytes[4], bytes[5]};
  options.limits = {1 << 18, 64, 1 << 22};
  return options;
}

LoadOptions LoadOptionsFrom(const uint8_t* bytes, const Limits& limits) {
  const bool is_pillow = bytes[0] & 1;
  const Colors colors[] = {Colors::kStored, Colors::kGray, Colors::kRgb,
                           is_pillow ? Colors::kRgba : Colors::kBgr};
  return {is_pillow ? Loader::kPillow : Loader::kOpenCv, colors[bytes[0] >> 1 & 3],
          static_cast<Orienting>(bytes[1] % 3), limits};
}

// A window on a file that has loaded has the pixels of the whole, and no other file has one.
void CompareWindow(Bytes file, LoadOptions options, const uint8_t* choices) {
  options.orienting = Orienting::kIgnore;
  std::vector<uint8_t> whole, window;
  try {
    Load(file, options,
         [&](const auto& shape) { return whole.resize(shape[0] * shape[1] * shape[2]), whole.data(); });
  } catch (const DecodeError&) {
    whole.clear();
  }
  const std::unique_ptr<RowReader> rows = OpenRows(file, options);
  if (!rows) return;
  const auto [height, width, channels, orientation] = rows->image();
  const int64_t y = choices[2] % height, x = choices[3] % width, columns = 1 + choices[4] % (width - x);
  window.resize(columns * channels);
  rows->Start(x, columns);
  rows->Read(y, window.data());
  rows->Finish();
  if (whole.empty() || !std::equal(window.begin(), window.end(), &whole[(y * width + x) * channels]))
    std::abort();
}

void DecodeFile(std::vector<uint8_t> file, const uint8_t* choices) {
  const DecodeOptions options = OptionsFrom(choices);
  if (!(choices[6] & 1)) RepairChunkChecksums(file);
  const Bytes bytes{file.data(), file.size()};
  std::unique_ptr<uint8_t[]> pixels;
  const bool loads = choices[7] & 2;
  const auto allocate = [&](const Shape& shape) {
    const int64_t size = ElementCount(shape) << (loads ? 0 : static_cast<int>(options.sample));
    if (pixels || size < 1 || size > options.limits.bytes) std::abort();
    pixels.reset(new uint8_t[size]);
    return pixels.get();
  };
  try {
    if (choices[6] & 4) ReadJpegShape(bytes);
    const Bytes given = choices[6] & 2 ? WithoutPadding(bytes) : bytes;
    if (loads && choices[5] & 1) CompareWindow(given, LoadOptionsFrom(choices, options.limits), choices);
    loads ? Load(given, LoadOptionsFrom(choices, options.limits), allocate)
          : Decode(given, options, allocate);
    if (!pixels) std::abort();
  } catch (const DecodeError&) {
  }
}

// FusedFile has the most to try, so one choice goes to it at once.
void CallOp(std::vector<uint8_t> file, const uint8_t* choices) {
  static const std::vector<const OpDefinition*> ops = fuzz::Ops(/*taking_a_file=*/true);
  RepairChunkChecksums(file);
  const OpDefinition* op = choices[7] & 2 ? FindOp("FusedFile") : ops[choices[6] % ops.size()];
  fuzz::RunArbitraryCall(*op, choices, 6, TextOf({file.data(), file.size()}));
}

// Gives raw DEFLATE data the checksum of whatever zlib makes of it. If we then accept it, zlib must have too.
void CompareInflate(Bytes deflated, size_t row_size) {
  static std::vector<uint8_t> expected(1 << 20);
  z_stream zlib{};
  inflateInit2(&zlib, -15);
  zlib.next_in = const_cast<uint8_t*>(deflated.data);
  zlib.avail_in = deflated.size;
  zlib.next_out = expected.data();
  zlib.avail_out = expected.size();
  const bool valid = inflate(&zlib, Z_FINISH) == Z_STREAM_END;
  const size_t size = zlib.total_out, used = valid ? zlib.total_in : deflated.size;
  inflateEnd(&zlib);
  if (size == 0) return;
  if (row_size == 0 || size % row_size != 0) row_size = size;

  std::vector<uint8_t> stream(used + 6), found;
  stream[0] = 0x78;
  stream[1] = 0x9c;
  std::copy_n(deflated.data, used, &stream[2]);
  PutBigEndian32(adler32(1, expected.data(), size), &stream[used + 2]);
  const auto collect = [&](const uint8_t* row) {
    found.insert(found.end(), row, row + row_size);
    return true;
  };
  const bool accepted = TryInflateRows({stream.data(), stream.size()}, size / row_size, row_size, collect);
  if ((accepted && !valid) || !std::equal(found.begin(), found.end(), expected.begin())) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < kOptionBytes) return 0;
  size -= kOptionBytes;
  const uint8_t* choices = data + size;
  if (choices[7] & 1) {
    CompareInflate({data, size}, choices[0]);
  } else if (choices[7] & 4) {
    CallOp({data, data + size}, choices);
  } else {
    DecodeFile({data, data + size}, choices);
  }
  return 0;
}

}  // namespace halfpixel::codecs
