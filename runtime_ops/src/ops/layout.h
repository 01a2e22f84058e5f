// Where a rank-4 tensor keeps its height, width and channels.
#pragma once

#include "kernels/image.h"
#include "ops/op.h"

namespace halfpixel {

class Layout {
 public:
  // Channels last.
  Layout() = default;

  // From `height_axis` and `width_axis`.
  explicit Layout(const Attributes& attributes);

  static Layout ChannelsFirst() {
    Layout layout;
    layout.channels_first_ = true;
    return layout;
  }

  bool channels_first() const { return channels_first_; }

  // Checks the tensor's rank and sizes.
  Images View(const Tensor& tensor) const;
  // For an op without tables: the height and the width must also be 1 to `longest`.
  Images ViewForSampling(const Tensor& tensor, int64_t longest = INT64_MAX) const;

  Shape ResizedShape(const Tensor& tensor, int64_t height, int64_t width) const;

 private:
  bool channels_first_ = false;
};

}  // namespace halfpixel
