// Resize by a separable filter: a weighted sum along one axis, then along the other.
#pragma once

#include "kernels/image.h"
#include "kernels/parallel.h"

namespace halfpixel {

struct FilterAxis {
  const int32_t* indices;  // [size, taps]
  const float* weights;    // [size, taps]. A weight of zero is padding.
  int64_t size;
  int64_t taps;
};

enum class FirstPass { kVertical, kHorizontal };

void ResizeSeparable(const Images& input, FilterAxis rows, FilterAxis columns, FirstPass first_pass,
                     float gain, float* output, ThreadPool& pool);

}  // namespace halfpixel
