// Nearest-neighbour resize: a raw copy of the pixels that two index tables name.
#pragma once

#include "kernels/image.h"
#include "kernels/parallel.h"

namespace halfpixel {

struct NearestAxis {
  const int32_t* indices;  // [size]
  int64_t size;
};

void ResizeNearest(const Images& input, NearestAxis rows, NearestAxis columns, void* output,
                   ThreadPool& pool);

}  // namespace halfpixel
