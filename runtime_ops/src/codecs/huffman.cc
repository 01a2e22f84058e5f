#include "codecs/huffman.h"

#include <algorithm>

namespace halfpixel::codecs {
namespace {

// An entry that still lacks its code's length.
Entry Meaning(Alphabet alphabet, uint32_t symbol) {
  const auto ranged = [](uint32_t base, uint32_t extra_bits) { return base << 16 | extra_bits; };
  if (alphabet == Alphabet::kDistances) {
    if (symbol >= 30) return kInvalid;
    if (symbol < 4) return ranged(symbol + 1, 0);
    const uint32_t extra = symbol / 2 - 1;
    return ranged(((2 + symbol % 2) << extra) + 1, extra);
  }
  if (symbol < 256) return symbol << 16 | kLiteral;
  if (symbol == 256) return kEndOfBlock;
  if (symbol < 265) return ranged(symbol - 254, 0);
  if (symbol >= 285) return symbol == 285 ? ranged(258, 0) : kInvalid;
  const uint32_t extra = (symbol - 261) / 4;
  return ranged(((4 + (symbol - 261) % 4) << extra) + 3, extra);
}

// Codes are stored from their top bit down, so counting up carries towards the low end.
uint32_t NextReversed(uint32_t code, int length) {
  uint32_t bit = 1u << (length - 1);
  for (; code & bit; bit >>= 1) code ^= bit;
  return code | bit;
}

}  // namespace

bool HuffmanTable::Build(Alphabet alphabet, const uint8_t* lengths, int count) {
  int ends[kMaxBits + 2] = {};
  int space = 0;
  for (int i = 0; i < count; ++i) {
    ++ends[lengths[i] + 1];
    if (lengths[i]) space += 1 << (kMaxBits - lengths[i]);
  }
  const int used = count - ends[1];
  const bool at_most_one_bit = used == 0 || (used == 1 && ends[2] == 1);
  if (space != 1 << kMaxBits && !(alphabet == Alphabet::kDistances && at_most_one_bit)) return false;

  uint16_t by_length[kMaxSymbols];
  for (int length = 1; length <= kMaxBits; ++length) ends[length] += ends[length - 1];
  for (int i = 0; i < count; ++i) by_length[ends[lengths[i]]++] = i;

  // The table doubles with each length, which repeats the shorter codes under every next bit.
  entries_[0] = kInvalid;
  uint32_t code = 0, next_subtable = 1 << kRootBits;
  for (int length = 1; length <= kMaxBits; ++length) {
    if (length <= kRootBits) std::copy_n(entries_, 1 << (length - 1), entries_ + (1 << (length - 1)));
    for (int i = ends[length - 1]; i < ends[length]; ++i, code = NextReversed(code, length)) {
      const Entry entry = Meaning(alphabet, by_length[i]) + (length << 8) + length;
      Entry& root = entries_[code & ((1 << kRootBits) - 1)];
      if (length <= kRootBits) {
        root = entry;
        continue;
      }
      if (!(root & kSubtable)) {
        root = next_subtable << 16 | kSubtable;
        next_subtable += kSubtableSize;
      }
      for (int slot = code >> kRootBits; slot < kSubtableSize; slot += 1 << (length - kRootBits)) {
        entries_[Value(root) + slot] = entry;
      }
    }
  }
  return true;
}

}  // namespace halfpixel::codecs
