#include "kernels/snapped_crop.h"

#include <cmath>

#include "ops/checks.h"
#include "ops/layout.h"

namespace halfpixel {
namespace {

// Past this, float32 cannot tell neighbouring pixels apart.
constexpr int64_t kMaxPixel = int64_t{1} << 24;
constexpr int64_t kMaxCropElements = int64_t{1} << 30;

// The first three inputs of each op, checked.
class BoxedImages {
 public:
  explicit BoxedImages(const std::vector<Tensor>& inputs)
      : images_(Layout().ViewForSampling(inputs[0], kMaxPixel)), corners_(inputs[1]), indices_(inputs[2]) {
    CheckCastsToFloat(inputs[0]);
    CheckShape(indices_, {kAnySize});
    CheckShape(corners_, {box_count(), 4});
  }

  const Images& images() const { return images_; }
  int64_t box_count() const { return indices_.shape[0]; }

  SnappedBox Box(int64_t box) const {
    const int32_t image = indices_.As<int32_t>()[box];
    if (image < 0 || image >= images_.count) {
      Fail("the index of box ", box, " is ", image, ", which is out of range [0, ", images_.count - 1, "]");
    }
    const auto snap = [&](int corner, int64_t size) {
      // A fused multiply-add, which not every C library rounds correctly. In float64 it has the same floor.
      const double centre = double{corners_.As<float>()[4 * box + corner]} * (size - 1) + 0.5;
      const float pixel = std::floor(static_cast<float>(centre));
      if (!(std::abs(pixel) <= kMaxPixel)) Fail("box ", box, " is huge or not finite");
      return static_cast<int64_t>(pixel);
    };
    return {image,
            {snap(0, images_.height), snap(2, images_.height)},
            {snap(1, images_.width), snap(3, images_.width)}};
  }

 private:
  const Images images_;
  const Tensor& corners_;
  const Tensor& indices_;
};

class SnappedCropOp : public Op {
 public:
  explicit SnappedCropOp(const Attributes& attributes)
      : box_(attributes.Int("box")), extrapolation_value_(attributes.Float("extrapolation_value")) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const BoxedImages source(inputs);
    if (box_ < 0 || box_ >= source.box_count()) Fail("there is no box ", box_, " among ", source.box_count());
    const SnappedBox box = source.Box(box_);
    const CropSize size{box.rows.Length(), box.columns.Length()};
    const int64_t channels = source.images().channels;
    if (channels > kMaxCropElements / (size.height * size.width)) {
      Fail("box ", box_, " is huge: ", size.height, " by ", size.width, " pixels");
    }
    auto* output = context.AllocateOutput<float>({size.height, size.width, channels});
    if (channels == 0) return;
    ResizeSnappedBoxes(source.images(), {box}, size, CropMethod::kNearest, extrapolation_value_, output,
                       context);
  }

 private:
  int64_t box_;
  float extrapolation_value_;
};

class SnappedResizeOp : public Op {
 public:
  SnappedResizeOp(const Attributes& attributes, CropMethod method)
      : method_(method), extrapolation_value_(attributes.Float("extrapolation_value")) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const BoxedImages source(inputs);
    CheckShape(inputs[3], {2});
    CheckIndices(inputs[3], 1, kMaxPixel);
    const CropSize size{inputs[3].As<int32_t>()[0], inputs[3].As<int32_t>()[1]};
    std::vector<SnappedBox> boxes;
    for (int64_t box = 0; box < source.box_count(); ++box) boxes.push_back(source.Box(box));
    Shape shape = Layout().ResizedShape(inputs[0], size.height, size.width);
    shape[0] = source.box_count();
    auto* output = context.AllocateOutput<float>(shape);
    if (ElementCount(shape) == 0) return;
    ResizeSnappedBoxes(source.images(), boxes, size, method_, extrapolation_value_, output, context);
  }

 private:
  CropMethod method_;
  float extrapolation_value_;
};

std::vector<OpDefinition::Input> BoxedInputs() {
  return {{"X", ElementType::kAny}, {"boxes", ElementType::kFloat32}, {"box_indices", ElementType::kInt32}};
}

template <CropMethod kMethod>
OpDefinition DefineSnappedResize(const char* name) {
  OpDefinition definition{name, BoxedInputs(), ElementType::kFloat32, Create<SnappedResizeOp, kMethod>};
  definition.inputs.push_back({"crop_size", ElementType::kInt32});
  return definition;
}

}  // namespace

OpDefinition DefineSnappedCrop() {
  return {"SnappedCrop", BoxedInputs(), ElementType::kFloat32, Create<SnappedCropOp>};
}

OpDefinition DefineSnappedCropBilinear() {
  return DefineSnappedResize<CropMethod::kBilinear>("SnappedCropBilinear");
}

OpDefinition DefineSnappedCropNearest() {
  return DefineSnappedResize<CropMethod::kNearest>("SnappedCropNearest");
}

}  // namespace halfpixel
