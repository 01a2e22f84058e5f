#include "codecs/inflate.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "codecs/huffman.h"

namespace halfpixel::codecs {
namespace {

constexpr size_t kHistory = 1 << 15;
constexpr size_t kBatch = 1 << 17;  // inflated between flushes: small enough to stay in the cache
constexpr size_t kOvershoot = 512;  // one round of the main loop, with its 16-byte copies

class BitReader {
 public:
  explicit BitReader(Bytes stream) : stream_(stream) {}

  // Leaves at least 56 bits. Past the end they are zeros, and overran() will tell.
  void Refill() {
    uint64_t word = 0;
    if (__builtin_expect(next_ + 8 <= stream_.size, 1)) {
      std::memcpy(&word, stream_.data + next_, 8);
    } else {
      for (size_t i = stream_.size; i > next_; --i) word = word << 8 | stream_.data[i - 1];
    }
    bits_ |= word << count_;
    next_ += (63 - count_) >> 3;
    count_ |= 56;
  }

  uint64_t Peek() const { return bits_; }
  void Drop(int count) {
    bits_ >>= count;
    count_ -= count;
  }
  uint32_t Take(int count) {
    const uint32_t value = bits_ & ((uint64_t{1} << count) - 1);
    Drop(count);
    return value;
  }
  // Drops a length's or distance's code and extra bits, and returns what they stand for.
  uint32_t TakeRanged(Entry entry) { return Value(entry) + (Take(TotalBits(entry)) >> CodeBits(entry)); }

  // Moves to a byte boundary and takes `size` bytes. Null if there are fewer.
  const uint8_t* TakeBytes(size_t size) {
    const size_t start = position();
    next_ = start + size;
    bits_ = count_ = 0;
    return overran() ? nullptr : stream_.data + start;
  }

  bool overran() const { return position() > stream_.size; }
  bool at_end() const { return position() == stream_.size; }

 private:
  size_t position() const { return next_ - count_ / 8; }

  Bytes stream_;
  size_t next_ = 0;
  uint64_t bits_ = 0;
  unsigned count_ = 0;
};

// May write up to 15 bytes past the match.
void CopyMatch(uint8_t* out, size_t distance, size_t length) {
  const uint8_t* from = out - distance;
  const uint8_t* end = out + length;
  if (distance >= 16) {
    do {
      std::memcpy(out, from, 16);
    } while (from += 16, (out += 16) < end);
    return;
  }
  // Each copy doubles the stretch of the pattern that is in place.
  do {
    uint8_t block[16];
    std::memcpy(block, from, 16);
    std::memcpy(out, block, 16);
    out += distance;
    if (distance <= 8) {
      distance *= 2;
    } else {
      from += distance;
    }
  } while (out < end);
}

class Inflater {
 public:
  Inflater(Bytes stream, size_t rows, size_t row_size, const std::function<bool(const uint8_t*)>& take_row)
      : reader_(stream),
        rows_left_(rows),
        row_size_(row_size),
        take_row_(take_row),
        capacity_(std::min(std::max(kHistory, row_size) + kBatch, rows * row_size + 1)),
        buffer_(new uint8_t[capacity_ + kOvershoot]) {}

  bool Run() {
    const uint8_t* header = reader_.TakeBytes(2);
    if (!header || (header[0] & 15) != Z_DEFLATED || header[0] >> 4 > 7 || header[1] & 0x20 ||
        BigEndian16(header) % 31 != 0) {
      return false;
    }
    max_distance_ = 256 << (header[0] >> 4);
    for (bool last = false; !last;) {
      reader_.Refill();
      last = reader_.Take(1);
      if (!ReadBlock(reader_.Take(2)) || reader_.overran()) return false;
    }
    const uint8_t* checksum = reader_.TakeBytes(4);
    return checksum && reader_.at_end() && Flush() && rows_left_ == 0 && BigEndian32(checksum) == adler_;
  }

 private:
  enum class Stop { kEndOfBlock, kBufferFull, kCorrupt };

  bool ReadBlock(int type) {
    if (type == 0) return ReadStored();
    if (type == 3 || !(type == 1 ? UseFixedCodes() : ReadCodes())) return false;
    Stop stop;
    while ((stop = ReadSymbols()) == Stop::kBufferFull) {
      if (reader_.overran() || !Flush()) return false;
    }
    return stop == Stop::kEndOfBlock;
  }

  bool ReadStored() {
    const uint8_t* header = reader_.TakeBytes(4);
    if (!header || (LittleEndian16(header) ^ LittleEndian16(header + 2)) != 0xffff) return false;
    size_t size = LittleEndian16(header);
    const uint8_t* data = reader_.TakeBytes(size);
    if (!data) return false;
    while (size > 0) {
      if (filled_ >= capacity_ && !Flush()) return false;
      const size_t part = std::min(size, capacity_ - filled_);
      std::memcpy(buffer_.get() + filled_, data, part);
      filled_ += part;
      data += part;
      size -= part;
    }
    return true;
  }

  bool UseFixedCodes() {
    if (has_fixed_codes_) return true;
    uint8_t lengths[288 + 32];
    for (int i = 0; i < 288 + 32; ++i) lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
    return has_fixed_codes_ = BuildTables(lengths, 288, 32);
  }

  bool ReadCodes() {
    static constexpr uint8_t kOrder[19] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    has_fixed_codes_ = false;
    const int literals = reader_.Take(5) + 257;
    const int distances = reader_.Take(5) + 1;
    const int listed = reader_.Take(4) + 4;
    if (literals > 286 || distances > 30) return false;
    uint8_t lengths[286 + 30] = {};
    for (int i = 0; i < listed; ++i) {
      reader_.Refill();
      lengths[kOrder[i]] = reader_.Take(3);
    }
    HuffmanTable& code_lengths = distances_;  // free until the lengths are read
    if (!code_lengths.Build(Alphabet::kCodeLengths, lengths, 19)) return false;

    for (int i = 0; i < literals + distances;) {
      reader_.Refill();
      const int symbol = reader_.TakeRanged(code_lengths.Root(reader_.Peek()));
      if (symbol < 16) {
        lengths[i++] = symbol;
        continue;
      }
      const int repeats = symbol == 18 ? 11 + reader_.Take(7) : 3 + reader_.Take(symbol - 14);
      if ((symbol == 16 && i == 0) || i + repeats > literals + distances) return false;
      std::memset(lengths + i, symbol == 16 ? lengths[i - 1] : 0, repeats);
      i += repeats;
    }
    return lengths[256] != 0 && BuildTables(lengths, literals, distances);
  }

  bool BuildTables(const uint8_t* lengths, int literals, int distances) {
    return literals_.Build(Alphabet::kLiteralsAndLengths, lengths, literals) &&
           distances_.Build(Alphabet::kDistances, lengths + literals, distances);
  }

  Stop ReadSymbols() {
    // Local copies stay in registers, where the stores through `out` cannot alias them.
    BitReader reader = reader_;
    uint8_t* const start = buffer_.get();
    uint8_t* const limit = start + capacity_;
    uint8_t* out = start + filled_;
    const size_t max_distance = max_distance_;
    const auto take_literal = [&](Entry& entry) {
      if (!(entry & kLiteral)) return false;
      reader.Drop(TotalBits(entry));
      *out++ = Value(entry);
      entry = literals_.Root(reader.Peek());
      return true;
    };

    Stop stop = Stop::kBufferFull;
    reader.Refill();
    Entry entry = literals_.Root(reader.Peek());
    while (out < limit) {
      // 56 bits cover four literals from the root table, and the look-up after them.
      const bool all_literals =
          take_literal(entry) && take_literal(entry) && take_literal(entry) && take_literal(entry);
      reader.Refill();
      if (all_literals) continue;
      if (__builtin_expect(entry & (kSubtable | kEndOfBlock | kInvalid), 0)) {
        entry = literals_.Resolve(entry, reader.Peek());
        if (take_literal(entry)) {
          reader.Refill();
          continue;
        }
        if (entry & (kEndOfBlock | kInvalid)) {
          reader.Drop(TotalBits(entry));
          stop = entry & kInvalid ? Stop::kCorrupt : Stop::kEndOfBlock;
          break;
        }
      }
      // They also cover a length and a distance: at most 20 and 28 bits.
      const size_t length = reader.TakeRanged(entry);
      entry = distances_.Find(reader.Peek());
      const size_t distance = reader.TakeRanged(entry);
      if (entry & kInvalid || distance > std::min<size_t>(max_distance, out - start)) return Stop::kCorrupt;
      reader.Refill();
      entry = literals_.Root(reader.Peek());
      CopyMatch(out, distance, length);
      out += length;
    }
    reader_ = reader;
    filled_ = out - start;
    return stop;
  }

  // Hands over the whole rows, and keeps the rest and the history. False if there is more than the last row.
  bool Flush() {
    uint8_t* const buffer = buffer_.get();
    for (; rows_left_ > 0 && filled_ - taken_ >= row_size_; taken_ += row_size_, --rows_left_) {
      adler_ = adler32(adler_, buffer + taken_, row_size_);
      if (!take_row_(buffer + taken_)) return false;
    }
    if (rows_left_ == 0 && filled_ > taken_) return false;
    const size_t dropped = std::min(taken_, filled_ - std::min(filled_, kHistory));
    std::memmove(buffer, buffer + dropped, filled_ - dropped);
    filled_ -= dropped;
    taken_ -= dropped;
    return true;
  }

  BitReader reader_;
  size_t rows_left_;
  const size_t row_size_;
  const std::function<bool(const uint8_t*)>& take_row_;
  const size_t capacity_;
  const std::unique_ptr<uint8_t[]> buffer_;
  size_t filled_ = 0, taken_ = 0, max_distance_ = 0;
  uint32_t adler_ = 1;
  bool has_fixed_codes_ = false;
  HuffmanTable literals_, distances_;
};

}  // namespace

bool TryInflateRows(Bytes stream, size_t rows, size_t row_size,
                    const std::function<bool(const uint8_t*)>& take_row) {
  // On the heap, since a host's threads may have small stacks.
  return std::make_unique<Inflater>(stream, rows, row_size, take_row)->Run();
}

}  // namespace halfpixel::codecs
