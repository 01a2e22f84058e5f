#include "kernels/cast_half.h"

#include <algorithm>
#include <cstring>

namespace halfpixel {
namespace {

uint16_t ToHalfAway(float value) {
  constexpr uint32_t kInfinity = 0x7f800000, kSmallestNormalHalf = 113 << 23;
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  const uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
  if (magnitude > kInfinity) return sign | 0x7e00;
  // Adding half of the last kept bit before dropping the rest sends ties away from zero.
  if (magnitude >= kSmallestNormalHalf)
    return sign | std::min<uint32_t>((magnitude - (112 << 23) + 0x1000) >> 13, 0x7c00);
  const uint32_t dropped = std::min<uint32_t>(126 - (magnitude >> 23), 25);
  return sign | (((magnitude & 0x7fffff) | 0x800000) + (1u << (dropped - 1))) >> dropped;
}

}  // namespace

void CastHalfAway(const float* input, int64_t count, uint16_t* output, ThreadPool& pool) {
  ShareRows(pool, count, sizeof(float) + sizeof(uint16_t), [&](RowQueue& queue) {
    queue.ForEachBand([&](int64_t begin, int64_t end) {
      std::transform(input + begin, input + end, output + begin, ToHalfAway);
    });
  });
}

}  // namespace halfpixel
