// Warps: each output pixel samples the input at a position of its own.
#pragma once

#include "kernels/image.h"
#include "kernels/parallel.h"

namespace halfpixel {

// Numbered by their taps along one axis.
enum class WarpMethod { kNearest = 1, kBilinear = 2, kBicubic = 4 };

// What a tap outside the image reads.
enum class WarpEdge { kFill, kClamp, kMirror, kSymmetric };

// Positions count as no further out than this, up to which float32 holds their neighbours.
constexpr int64_t kFarthestPosition = 1 << 23;

struct WarpPositions {
  const float* rows;     // [count, height, width]
  const float* columns;  // Likewise.
  int64_t count;         // 1 serves every image.
  int64_t height;
  int64_t width;
};

// Each run of `planes` images shares its positions: they are the channels of one channels-first image.
void Warp(const Images& input, int64_t planes, WarpPositions positions, WarpMethod method, WarpEdge edge,
          float fill_value, float* output, ThreadPool& pool);

}  // namespace halfpixel
