// Look-up tables for DEFLATE's prefix codes (RFC 1951).
#pragma once

#include <cstdint>

namespace halfpixel::codecs {

// What the next bits of a stream mean. From the low byte up: the bits to drop (the code and its extra bits),
// the code's own length in 4 bits, the flags below, and a 16-bit value.
using Entry = uint32_t;

constexpr Entry kLiteral = 1 << 12;
constexpr Entry kSubtable = 1 << 13;  // the value is where it starts
constexpr Entry kEndOfBlock = 1 << 14;
constexpr Entry kInvalid = 1 << 15;

constexpr int TotalBits(Entry entry) { return entry & 63; }
constexpr int CodeBits(Entry entry) { return entry >> 8 & 15; }
constexpr uint32_t Value(Entry entry) { return entry >> 16; }

enum class Alphabet { kCodeLengths, kLiteralsAndLengths, kDistances };

class HuffmanTable {
 public:
  static constexpr int kRootBits = 11;

  // False unless the code is complete, or is one of the two incomplete distance codes that zlib takes.
  bool Build(Alphabet alphabet, const uint8_t* lengths, int count);

  Entry Root(uint64_t bits) const { return entries_[bits & ((1 << kRootBits) - 1)]; }
  Entry Resolve(Entry root, uint64_t bits) const {
    return root & kSubtable ? entries_[Value(root) + (bits >> kRootBits & (kSubtableSize - 1))] : root;
  }
  Entry Find(uint64_t bits) const { return Resolve(Root(bits), bits); }

 private:
  static constexpr int kMaxBits = 15;
  static constexpr int kSubtableSize = 1 << (kMaxBits - kRootBits);
  static constexpr int kMaxSymbols = 288;

  // In a complete code, each subtable serves at least two symbols.
  Entry entries_[(1 << kRootBits) + kMaxSymbols / 2 * kSubtableSize];
};

}  // namespace halfpixel::codecs
