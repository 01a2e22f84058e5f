#include "ops/layout.h"

#include "ops/checks.h"

namespace halfpixel {
namespace {

// Kernels address a row with int32_t, in bytes for the widest element, and may look a little past it.
constexpr int64_t kMaxRowLength = int64_t{1} << 27;

void CheckRowLength(const Shape& shape, int64_t width, int64_t channels) {
  if (width > kMaxRowLength || channels > kMaxRowLength || width * channels > kMaxRowLength) {
    Fail("a row of shape ", ShapeText(shape), " is past the limit of ", kMaxRowLength, " elements");
  }
}

}  // namespace

Layout::Layout(const Attributes& attributes) {
  const int64_t height_axis = attributes.Int("height_axis"), width_axis = attributes.Int("width_axis");
  if ((height_axis != 1 && height_axis != 2) || width_axis != height_axis + 1) {
    Fail("height_axis and width_axis must be 1 and 2, or 2 and 3; got ", height_axis, " and ", width_axis);
  }
  channels_first_ = height_axis == 2;
}

Images Layout::View(const Tensor& tensor) const {
  CheckShape(tensor, {kAnySize, kAnySize, kAnySize, kAnySize});
  const Shape& shape = tensor.shape;
  const Images images =
      channels_first_
          ? Images{tensor.data, tensor.type, ElementCount({shape[0], shape[1]}), shape[2], shape[3], 1}
          : Images{tensor.data, tensor.type, shape[0], shape[1], shape[2], shape[3]};
  CheckRowLength(shape, images.width, images.channels);
  return images;
}

Images Layout::ViewForSampling(const Tensor& tensor, int64_t longest) const {
  const Images images = View(tensor);
  const auto require = [&](bool holds, const auto&... what) {
    if (!holds)
      Fail("the height and width of ", tensor.name, " must be ", what..., ", but its shape is ",
           ShapeText(tensor.shape));
  };
  require(std::min(images.height, images.width) > 0, "positive");
  require(std::max(images.height, images.width) <= longest, "at most ", longest);
  return images;
}

Shape Layout::ResizedShape(const Tensor& tensor, int64_t height, int64_t width) const {
  const Shape& old = tensor.shape;
  const Shape shape =
      channels_first_ ? Shape{old[0], old[1], height, width} : Shape{old[0], height, width, old[3]};
  CheckRowLength(shape, width, channels_first_ ? 1 : old[3]);
  return shape;
}

}  // namespace halfpixel
