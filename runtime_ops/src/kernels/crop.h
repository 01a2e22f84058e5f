// Crops whose places are known only at run time.
#pragma once

#include "kernels/image.h"
#include "kernels/parallel.h"

namespace halfpixel {

struct CropSize {
  int64_t height;
  int64_t width;
};

struct Boxes {
  const float* corners;   // [count, 4]: y1, x1, y2, x2, where 0 and 1 are the first and last pixels' centres.
  const int32_t* images;  // [count]
  int64_t count;
};

enum class CropMethod { kBilinear, kNearest };

// Samples each box on a grid of `size`, whose corners are the box's.
void CropAndResize(const Images& input, Boxes boxes, CropSize size, CropMethod method,
                   float extrapolation_value, float* output, ThreadPool& pool);

// Copies one window of each image, with zeros outside it. `corners` is [count, 2]: top, left.
void CropWindows(const Images& input, const int32_t* corners, CropSize size, void* output, ThreadPool& pool);

}  // namespace halfpixel
