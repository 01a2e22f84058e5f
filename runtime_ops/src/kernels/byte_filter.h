// One axis of a uint8 resize, in the forms that the inner loops read.
#pragma once

#include <optional>
#include <vector>

#include "kernels/byte_passes.h"

namespace halfpixel {

// Output k sums taps[bounds[k]] up to taps[bounds[k + 1]].
template <typename T>
struct TapLists {
  int64_t size() const { return bounds.size() - 1; }
  const T* Taps(int64_t k) const { return taps.data() + bounds[k]; }
  int64_t TapCount(int64_t k) const { return bounds[k + 1] - bounds[k]; }

  std::vector<T> taps;
  std::vector<int64_t> bounds;
};

// An axis's taps, without the padding. Their indices count from the first pixel that has a weight.
struct ByteFilter : TapLists<ByteTap> {
  explicit ByteFilter(const ByteAxis& axis);

  uint32_t TotalWeight(int64_t k) const;

  int64_t first = 0;
  int64_t span = 0;
};

using DotFilter = TapLists<DotTap>;

// Both give nothing if the taps are too few to gain, or a weight needs more digits than there are.
std::optional<DotFilter> DotsOverColumns(const ByteFilter& filter);
std::optional<DotFilter> DotsOverRows(const ByteFilter& filter);

}  // namespace halfpixel
