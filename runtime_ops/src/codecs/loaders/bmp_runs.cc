#include "codecs/loaders/bmp_runs.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace halfpixel::codecs {
namespace {

enum Escape { kEndOfRow, kEndOfImage, kJump };

// Reads the codes, and writes pixels one after another in the order in which rows are stored.
struct Runs {
  Runs(Bytes bytes, const Bitmap& header, uint8_t* pixels)
      : file(bytes), bitmap(header), out(pixels), at(header.offset), total(header.width * header.height) {
    std::memset(out, 0, total);
  }

  const uint8_t* Take(size_t size) {
    if (at + size > file.size) DamagedBmp("the file is truncated");
    return file.data + std::exchange(at, at + size);
  }

  // A run repeats its one byte, and a literal moves on.
  void Write(const uint8_t* bytes, int64_t count, bool repeats) {
    for (int64_t i = 0; i < count && written < total; ++i, ++written) {
      const uint8_t byte = bytes[repeats ? 0 : has_nibbles() ? i / 2 : i];
      out[bitmap.StoredRow(written / bitmap.width) * bitmap.width + written % bitmap.width] =
          !has_nibbles() ? byte
          : i % 2        ? byte & 15
                         : byte >> 4;
    }
  }

  bool has_nibbles() const { return bitmap.compression == Bitmap::kRle4; }
  size_t LiteralSize(int64_t count) const { return has_nibbles() ? (count + 1) / 2 : count; }

  const Bytes file;
  const Bitmap& bitmap;
  uint8_t* const out;
  size_t at;
  const int64_t total;
  int64_t written = 0;
};

}  // namespace

void ExpandPillowRuns(Bytes file, const Bitmap& bitmap, uint8_t* out) {
  Runs runs(file, bitmap, out);
  const int64_t width = bitmap.width;
  for (int64_t x = 0; runs.written < runs.total;) {
    const uint8_t* code = runs.Take(2);
    if (code[0]) {
      const int64_t count = std::clamp<int64_t>(width - x, 0, code[0]);
      runs.Write(code + 1, count, true);
      x += count;
    } else if (code[1] == kEndOfRow) {
      runs.written = (runs.written + width - 1) / width * width;
      x = 0;
    } else if (code[1] == kEndOfImage) {
      DamagedBmp("its data ends before its last pixel");
    } else if (code[1] == kJump) {
      const uint8_t* jump = runs.Take(2);
      runs.written += jump[0] + jump[1] * width;
      x = runs.written % width;
    } else {
      const int64_t count = std::min<int64_t>(code[1], runs.total - runs.written);
      runs.Write(runs.Take(runs.LiteralSize(count)), count, false);
      x += count;
      runs.at += runs.at % 2;
    }
  }
}

void ExpandOpenCvRuns(Bytes file, const Bitmap& bitmap, uint8_t* out) {
  Runs runs(file, bitmap, out);
  const int64_t width = bitmap.width;
  // Only a run of bytes moves on to the next row by itself, and an end of row then does nothing.
  bool has_wrapped = false;
  for (int64_t row_end = width; row_end <= runs.total;) {
    const uint8_t* code = runs.Take(2);
    if (code[0] || code[1] > kJump) {
      const int64_t count = code[0] ? code[0] : code[1];
      if (runs.written + count > row_end) DamagedBmp("a run passes the end of its row");
      runs.Write(code[0] ? code + 1 : runs.Take((runs.LiteralSize(count) + 1) / 2 * 2), count, code[0]);
      has_wrapped = code[0] && !runs.has_nibbles() && runs.written == row_end;
      if (has_wrapped) row_end += width;
      continue;
    }
    if (std::exchange(has_wrapped, false) && code[1] == kEndOfRow) continue;
    // With nibbles, no code moves down by more than a row.
    if (code[1] == kJump) {
      const uint8_t* jump = runs.Take(2);
      runs.written += jump[0] + (runs.has_nibbles() ? 0 : jump[1] * width);
    } else {
      runs.written = code[1] == kEndOfImage && !runs.has_nibbles() ? runs.total : row_end;
    }
    row_end = (runs.written / width + 1) * width;
  }
}

}  // namespace halfpixel::codecs
