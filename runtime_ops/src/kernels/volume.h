// Resizes of three axes. The input's images are the slices of its volumes, `depth_size` to each.
#pragma once

#include "kernels/nearest.h"
#include "kernels/separable.h"

namespace halfpixel {

void ResizeVolumeNearest(const Images& input, int64_t depth_size, NearestAxis depth, NearestAxis rows,
                         NearestAxis columns, void* output, ThreadPool& pool);

void ResizeVolume(const Images& input, int64_t depth_size, FilterAxis depth, FilterAxis rows,
                  FilterAxis columns, float* output, ThreadPool& pool);

}  // namespace halfpixel
