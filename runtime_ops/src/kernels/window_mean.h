// The truncated mean of whole pixels in a window, for uint8 images.
#pragma once

#include "kernels/image.h"
#include "kernels/parallel.h"

namespace halfpixel {

// The sum of a window's column fits in a uint32_t.
constexpr int64_t kMaxWindowHeight = int64_t{1} << 24;

struct WindowAxis {
  const int32_t* windows;  // [size, 2]: the first and the last pixel.
  int64_t size;
};

void ResizeWindowMean(const Images& input, WindowAxis rows, WindowAxis columns, uint8_t* output,
                      ThreadPool& pool);

}  // namespace halfpixel
