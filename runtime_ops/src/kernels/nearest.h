// Nearest-neighbour resize: a raw copy of the pixels that two index tables name.
#pragma once

#include "kernels/image.h"
#include "kernels/parallel.h"
#include "kernels/shuffle_plan.h"

namespace halfpixel {

struct NearestAxis {
  const int32_t* indices;  // [size]
  int64_t size;
};

// Makes output rows one by one. Each thread has its own.
class NearestRows {
 public:
  NearestRows(const Images& input, bool stream);

  // At least one column. The table must outlive the calls of Pick.
  void SetColumns(NearestAxis columns);

  // `spare_bytes` after the output's end may be overwritten, which can save a copy.
  void Pick(int64_t image, int64_t y, void* output, int64_t spare_bytes);
  // The same, cast to float32. Only an input of that type may be streamed.
  void PickAsFloats(int64_t image, int64_t y, float* output);

 private:
  const RowKernels& kernels_ = ActiveRowKernels();
  const Images input_;
  const int64_t pixel_bytes_;
  const bool stream_;
  NearestAxis columns_{};
  ShufflePlan plan_;
  Scratch<int32_t> offsets_;
  Scratch<std::byte> picked_;
  const std::byte* picked_from_ = nullptr;
  Scratch<std::byte> uncast_;
};

void ResizeNearest(const Images& input, NearestAxis rows, NearestAxis columns, void* output,
                   ThreadPool& pool);

}  // namespace halfpixel
