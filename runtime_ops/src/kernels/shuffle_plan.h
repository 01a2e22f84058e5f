// Turns a table of columns into the byte shuffles that pick them from a row of narrow pixels.
#pragma once

#include "kernels/row_kernels.h"
#include "kernels/scratch.h"

namespace halfpixel {

class ShufflePlan {
 public:
  // `offsets` is [pixels, kTaps]: where each pixel starts in the source row, in elements. Each element of
  // `element_bytes` lands in a lane of `lane_bytes`, padded with zeros. No shuffle reads past `row_bytes`,
  // which is at least kShuffleBytes.
  template <int kTaps>
  void Build(const int32_t* offsets, int64_t pixels, int channels, int element_bytes, int lane_bytes,
             int64_t row_bytes);

  const Shuffles& shuffles() const { return shuffles_; }

 private:
  Scratch<int32_t> element_offsets_[2];
  Scratch<int32_t> targets_;
  Scratch<int32_t> sources_[2];
  Scratch<uint8_t> masks_[2];
  Shuffles shuffles_{};
};

}  // namespace halfpixel
