// The lengths of a tensor's axes.
#pragma once

#include <cstdint>
#include <vector>

namespace halfpixel {

using Shape = std::vector<int64_t>;

// It stops at INT64_MAX, which is past every limit. An empty tensor has 0, whatever its other lengths.
inline int64_t ElementCount(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) count = INT64_MAX;
  }
  return count;
}

}  // namespace halfpixel
