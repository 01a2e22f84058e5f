#include "kernels/nearest.h"
#include "ops/checks.h"
#include "ops/layout.h"

namespace halfpixel {
namespace {

NearestAxis ReadAxis(const Tensor& indices, int64_t input_size) {
  CheckShape(indices, {kAnySize});
  CheckIndices(indices, 0, input_size - 1);
  return {indices.As<int32_t>(), indices.shape[0]};
}

class ResizeNearestOp : public Op {
 public:
  explicit ResizeNearestOp(const Attributes& attributes) : layout_(attributes) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const Images images = layout_.View(inputs[0]);
    const NearestAxis rows = ReadAxis(inputs[1], images.height);
    const NearestAxis columns = ReadAxis(inputs[2], images.width);
    const Shape shape = layout_.ResizedShape(inputs[0], rows.size, columns.size);
    void* output = context.AllocateOutput(shape);
    if (ElementCount(shape) != 0) ResizeNearest(images, rows, columns, output, context);
  }

 private:
  Layout layout_;
};

}  // namespace

OpDefinition DefineResizeNearest() {
  return {"ResizeNearest",
          {{"X", ElementType::kAny},
           {"row_indices", ElementType::kInt32},
           {"column_indices", ElementType::kInt32}},
          ElementType::kAny,
          Create<ResizeNearestOp>};
}

}  // namespace halfpixel
