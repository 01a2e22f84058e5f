#include "kernels/warp.h"

#include "ops/checks.h"
#include "ops/layout.h"

namespace halfpixel {
namespace {

class WarpOp : public Op {
 public:
  WarpOp(const Attributes& attributes, WarpMethod method)
      : layout_(attributes),
        method_(method),
        edge_(static_cast<WarpEdge>(ReadInt(attributes, "edge", 0, static_cast<int>(WarpEdge::kSymmetric)))),
        fill_value_(attributes.Float("fill_value")) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    CheckCastsToFloat(inputs[0]);
    const Images images = layout_.ViewForSampling(inputs[0], kFarthestPosition);
    CheckShape(inputs[1], {kAnySize, kAnySize, kAnySize});
    const Shape& grid = inputs[1].shape;
    const int64_t batch = inputs[0].shape[0];
    CheckShape(inputs[1], {grid[0] == 1 ? 1 : batch, grid[1], grid[2]});
    CheckShape(inputs[2], {grid[0], grid[1], grid[2]});
    const Shape shape = layout_.ResizedShape(inputs[0], grid[1], grid[2]);
    auto* output = context.AllocateOutput<float>(shape);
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
