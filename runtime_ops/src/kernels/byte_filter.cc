#include "kernels/byte_filter.h"

#include <algorithm>
#include <cstring>

namespace halfpixel {
namespace {

// With fewer taps for each output, padding them to whole products costs what the products save.
constexpr int64_t kFewestDotTaps = 7;

// place(tap, i) says where the i-th tap of an output finds its pixel. Those of one group share a product.
template <typename Place>
std::optional<DotFilter> Grouped(const ByteFilter& filter, Place place) {
  if (filter.bounds.back() < kFewestDotTaps * filter.size()) return std::nullopt;
  // With 128 added to each signed digit, the digits are the bytes of an unsigned number.
  constexpr uint32_t kBias = 0x80808080;
  DotFilter dots;
  dots.taps.reserve(filter.taps.size() / kDotWidth + 2 * filter.size());
  dots.bounds.resize(filter.bounds.size());
  for (int64_t k = 0; k < filter.size(); ++k) {
    const ByteTap* taps = filter.Taps(k);
    for (int64_t i = 0, count = filter.TapCount(k); i < count;) {
      const uint32_t group = place(taps[i], i) / kDotWidth;
      uint32_t weights[kDotWidth] = {};
      for (; i < count && place(taps[i], i) / kDotWidth == group; ++i)
        weights[place(taps[i], i) % kDotWidth] += taps[i].weight;
      DotTap dot{static_cast<int32_t>(group), {}};
      for (int lane = 0; lane < kDotWidth; ++lane) {
        const uint32_t split = (weights[lane] + kBias) ^ kBias;
        if (split >> 8 * kDotDigits != 0) return std::nullopt;
        for (int digit = 0; digit < kDotDigits; ++digit)
          dot.digits[digit] |= (split >> 8 * digit & 0xff) << 8 * lane;
      }
      dots.taps.push_back(dot);
    }
    dots.bounds[k + 1] = dots.taps.size();
  }
  return dots;
}

}  // namespace

ByteFilter::ByteFilter(const ByteAxis& axis) {
  taps.resize(axis.size * axis.taps);
  bounds.resize(axis.size + 1);
  int64_t count = 0;
  int32_t least = INT32_MAX, greatest = -1;
  for (int64_t k = 0; k < axis.size; ++k) {
    for (int64_t i = k * axis.taps; i < (k + 1) * axis.taps; ++i) {
      ByteTap tap{axis.indices[i], 0};
      std::memcpy(&tap.weight, static_cast<const std::byte*>(axis.weights) + 4 * i, 4);
      if (tap.weight == 0) continue;
      least = std::min(least, tap.index);
      greatest = std::max(greatest, tap.index);
      taps[count++] = tap;
    }
    bounds[k + 1] = count;
  }
  taps.resize(count);
  if (count != 0) first = least, span = greatest - first + 1;
  for (ByteTap& tap : taps) tap.index -= least;
}

uint32_t ByteFilter::TotalWeight(int64_t k) const {
  uint32_t total = 0;
  for (int64_t i = bounds[k]; i < bounds[k + 1]; ++i) total += taps[i].weight;
  return total;
}

std::optional<DotFilter> DotsOverColumns(const ByteFilter& filter) {
  return Grouped(filter, [](const ByteTap& tap, int64_t) -> uint32_t { return tap.index; });
}

std::optional<DotFilter> DotsOverRows(const ByteFilter& filter) {
  return Grouped(filter, [](const ByteTap&, int64_t i) -> uint32_t { return i; });
}

}  // namespace halfpixel
