#include "kernels/nearest.h"
#include "ops/layout.h"
#include "ops/tables.h"

namespace halfpixel {
namespace {

class ResizeNearestOp : public Op {
 public:
  explicit ResizeNearestOp(const Attributes& attributes) : layout_(attributes) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const Images images = layout_.View(inputs[0]);
    const NearestAxis rows = ReadNearestAxis(inputs[1], images.height);
    const NearestAxis columns = ReadNearestAxis(inputs[2], images.width);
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
