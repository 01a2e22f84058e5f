#include "kernels/separable.h"
#include "ops/layout.h"
#include "ops/tables.h"

namespace halfpixel {
namespace {

class ResizeSeparableOp : public Op {
 public:
  explicit ResizeSeparableOp(const Attributes& attributes)
      : layout_(attributes),
        first_pass_(ReadChoice<FirstPass>(
            attributes, "first_pass",
            {{"vertical", FirstPass::kVertical}, {"horizontal", FirstPass::kHorizontal}})) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    CheckCastsToFloat(inputs[0]);
    const Images images = layout_.View(inputs[0]);
    const FilterAxis rows = ReadFilterAxis(inputs[1], inputs[2], images.height);
    const FilterAxis columns = ReadFilterAxis(inputs[3], inputs[4], images.width);
    const float gain = ReadScalar<float>(inputs[5]);
    const Shape shape = layout_.ResizedShape(inputs[0], rows.size, columns.size);
    auto* output = context.AllocateOutput<float>(shape);
    if (ElementCount(shape) != 0) ResizeSeparable(images, rows, columns, first_pass_, gain, output, context);
  }

 private:
  Layout layout_;
  FirstPass first_pass_;
};

}  // namespace

OpDefinition DefineResizeSeparable() {
  return {"ResizeSeparable",
          {{"X", ElementType::kAny},
           {"row_indices", ElementType::kInt32},
           {"row_weights", ElementType::kFloat32},
           {"column_indices", ElementType::kInt32},
           {"column_weights", ElementType::kFloat32},
           {"gain", ElementType::kFloat32}},
          ElementType::kFloat32,
          Create<ResizeSeparableOp>};
}

}  // namespace halfpixel
