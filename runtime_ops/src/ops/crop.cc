#include "kernels/crop.h"

#include <algorithm>
#include <cmath>

#include "ops/checks.h"
#include "ops/layout.h"

namespace halfpixel {
namespace {

CropSize ReadSize(const Tensor& size, int32_t least) {
  CheckShape(size, {2});
  const int32_t height = size.As<int32_t>()[0], width = size.As<int32_t>()[1];
  if (height < least || width < least) {
    Fail(size.name, least > 0 ? " must be positive" : " must not be negative", ", but is ", height, " by ",
         width);
  }
  return {height, width};
}

Boxes ReadBoxes(const Tensor& boxes, const Tensor& indices, int64_t image_count) {
  CheckShape(boxes, {kAnySize, kAnySize});
  CheckShape(indices, {kAnySize});
  const int64_t count = indices.shape[0];
  // As in TensorFlow, no boxes may have any empty shape.
  if (count == 0 && ElementCount(boxes.shape) == 0) return {nullptr, nullptr, 0};
  CheckShape(boxes, {kAnySize, 4});
  if (boxes.shape[0] != count) Fail("there are ", boxes.shape[0], " boxes but ", count, " box_indices");
  CheckIndices(indices, 0, image_count - 1);
  const float* corners = boxes.As<float>();
  const float* bad =
      std::find_if_not(corners, corners + 4 * count, [](float value) { return std::isfinite(value); });
  if (bad != corners + 4 * count) Fail("box ", (bad - corners) / 4, " is not finite");
  return {corners, indices.As<int32_t>(), count};
}

class CropAndResizeOp : public Op {
 public:
  CropAndResizeOp(const Attributes& attributes, CropMethod method)
      : method_(method), extrapolation_value_(attributes.Float("extrapolation_value")) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    CheckCastsToFloat(inputs[0]);
    const Images images = Layout().ViewForSampling(inputs[0]);
    const Boxes boxes = ReadBoxes(inputs[1], inputs[2], images.count);
    const CropSize size = ReadSize(inputs[3], 1);
    Shape shape = Layout().ResizedShape(inputs[0], size.height, size.width);
    shape[0] = boxes.count;
    auto* output = context.AllocateOutput<float>(shape);
    if (ElementCount(shape) != 0)
      CropAndResize(images, boxes, size, method_, extrapolation_value_, output, context);
  }

 private:
  CropMethod method_;
  float extrapolation_value_;
};

class CropWindowsOp : public Op {
 public:
  explicit CropWindowsOp(const Attributes&) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const Images images = Layout().View(inputs[0]);
    CheckShape(inputs[1], {images.count, 2});
    const CropSize size = ReadSize(inputs[2], 0);
    const Shape shape = Layout().ResizedShape(inputs[0], size.height, size.width);
    void* output = context.AllocateOutput(shape);
    if (ElementCount(shape) != 0) CropWindows(images, inputs[1].As<int32_t>(), size, output, context);
  }
};

template <CropMethod kMethod>
OpDefinition DefineCropAndResize(const char* name) {
  return {name,
          {{"X", ElementType::kAny},
           {"boxes", ElementType::kFloat32},
           {"box_indices", ElementType::kInt32},
           {"crop_size", ElementType::kInt32}},
          ElementType::kFloat32,
          Create<CropAndResizeOp, kMethod>};
}

}  // namespace

OpDefinition DefineCropAndResizeBilinear() {
  return DefineCropAndResize<CropMethod::kBilinear>("CropAndResizeBilinear");
}

OpDefinition DefineCropAndResizeNearest() {
  return DefineCropAndResize<CropMethod::kNearest>("CropAndResizeNearest");
}

OpDefinition DefineCropWindows() {
  return {"CropWindows",
          {{"X", ElementType::kAny}, {"corners", ElementType::kInt32}, {"size", ElementType::kInt32}},
          ElementType::kAny,
          Create<CropWindowsOp>};
}

}  // namespace halfpixel
