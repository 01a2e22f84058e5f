#include "kernels/warp.h"

#include "ops/checks.h"
#include "ops/layout.h"

namespace halfpixel {
namespace {

WarpEdge ReadEdge(int64_t edge) {
  if (edge < 0 || edge > static_cast<int64_t>(WarpEdge::kSymmetric)) Fail("edge must be 0 to 3; got ", edge);
  return static_cast<WarpEdge>(edge);
}

class WarpOp : public Op {
 public:
  WarpOp(const Attributes& attributes, WarpMethod method)
      : layout_(attributes),
        method_(method),
        edge_(ReadEdge(attributes.Int("edge"))),
        fill_value_(attributes.Float("fill_value")) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    CheckCastsToFloat(inputs[0]);
    const Images images = layout_.View(inputs[0]);
    if (std::min(images.height, images.width) == 0 ||
        std::max(images.height, images.width) > kFarthestPosition) {
      Fail("the height and width of X must be from 1 to ", kFarthestPosition, ", but its shape is ",
           ShapeText(inputs[0].shape));
    }
    CheckShape(inputs[1], {kAnySize, kAnySize, kAnySize});
    const Shape& grid = inputs[1].shape;
    const int64_t batch = inputs[0].shape[0];
    CheckShape(inputs[1], {grid[0] == 1 ? 1 : batch, grid[1], grid[2]});
    CheckShape(inputs[2], {grid[0], grid[1], grid[2]});
    const Shape shape = layout_.ResizedShape(inputs[0], grid[1], grid[2]);
    auto* output = static_cast<float*>(context.AllocateOutput(shape));
    if (ElementCount(shape) == 0) return;
    const WarpPositions positions{inputs[1].As<float>(), inputs[2].As<float>(), grid[0], grid[1], grid[2]};
    Warp(images, images.count / batch, positions, method_, edge_, fill_value_, output, context);
  }

 private:
  Layout layout_;
  WarpMethod method_;
  WarpEdge edge_;
  float fill_value_;
};

template <WarpMethod kMethod>
OpDefinition DefineWarp(const char* name) {
  return {name,
          {{"X", ElementType::kAny},
           {"row_positions", ElementType::kFloat32},
           {"column_positions", ElementType::kFloat32}},
          ElementType::kFloat32,
          Create<WarpOp, kMethod>};
}

}  // namespace

OpDefinition DefineWarpNearest() { return DefineWarp<WarpMethod::kNearest>("WarpNearest"); }

OpDefinition DefineWarpBilinear() { return DefineWarp<WarpMethod::kBilinear>("WarpBilinear"); }

OpDefinition DefineWarpBicubic() { return DefineWarp<WarpMethod::kBicubic>("WarpBicubic"); }

}  // namespace halfpixel
