// Crops whose corners snap to whole pixels, resized as images of their own.
#pragma once

#include <cstdlib>
#include <vector>

#include "kernels/crop.h"

namespace halfpixel {

// A box along one axis: `first` to `last` inclusive, backwards if need be. Either may lie outside the image.
struct Span {
  int64_t first;
  int64_t last;

  int64_t Length() const { return std::abs(last - first) + 1; }
  int64_t Pixel(int64_t offset) const { return last < first ? first - offset : first + offset; }
};

struct SnappedBox {
  int64_t image;
  Span rows;
  Span columns;
};

// Output pixel k samples the crop at k * length / size. The extrapolation value lies outside the image, and
// past the crop's end. Nearest at a box's own size is a plain crop.
void ResizeSnappedBoxes(const Images& input, const std::vector<SnappedBox>& boxes, CropSize size,
                        CropMethod method, float extrapolation_value, float* output, ThreadPool& pool);

}  // namespace halfpixel
