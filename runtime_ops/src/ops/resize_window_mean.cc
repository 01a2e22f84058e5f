#include "kernels/window_mean.h"
#include "ops/checks.h"
#include "ops/layout.h"

namespace halfpixel {
namespace {

WindowAxis ReadAxis(const Tensor& windows, int64_t input_size, int64_t longest) {
  CheckShape(windows, {kAnySize, 2});
  CheckIndices(windows, 0, input_size - 1);
  const WindowAxis axis{windows.As<int32_t>(), windows.shape[0]};
  for (int64_t i = 0; i < axis.size; ++i) {
    const int64_t length = int64_t{axis.windows[2 * i + 1]} + 1 - axis.windows[2 * i];
    if (length < 1 || length > longest) {
      Fail("window ", i, " of ", windows.name, " has ", length, " pixels, but must have 1 to ", longest);
    }
  }
  return axis;
}

class ResizeWindowMeanOp : public Op {
 public:
  explicit ResizeWindowMeanOp(const Attributes& attributes) : layout_(attributes) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const Images images = layout_.View(inputs[0]);
    const WindowAxis rows = ReadAxis(inputs[1], images.height, kMaxWindowHeight);
    const WindowAxis columns = ReadAxis(inputs[2], images.width, INT32_MAX);
    const Shape shape = layout_.ResizedShape(inputs[0], rows.size, columns.size);
    auto* output = context.AllocateOutput<uint8_t>(shape);
    if (ElementCount(shape) != 0) ResizeWindowMean(images, rows, columns, output, context);
  }

 private:
  Layout layout_;
};

}  // namespace

OpDefinition DefineResizeWindowMean() {
  return {"ResizeWindowMean",
          {{"X", ElementType::kUint8},
           {"row_windows", ElementType::kInt32},
           {"column_windows", ElementType::kInt32}},
          ElementType::kUint8,
          Create<ResizeWindowMeanOp>};
}

}  // namespace halfpixel
