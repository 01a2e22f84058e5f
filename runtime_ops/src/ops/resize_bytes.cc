#include "ops/resize_bytes.h"

#include "ops/checks.h"

namespace halfpixel {
namespace {

using Order = ByteArithmetic;
using Type = ElementType;

// One, in the 11 fractional bits that each pass of ResizeFixedPointWide has.
constexpr int64_t kUnitWeight = 1 << kByteWeightBits / 2;

int32_t ReadCount(const Tensor& tensor, int32_t most) {
  CheckIndices(tensor, 0, most);
  return ReadScalar<int32_t>(tensor);
}

template <Order kOrder>
OpDefinition Define(const char* name, std::initializer_list<OpDefinition::Input> scalars) {
  const Type weights = kOrder == Order::kFloat ? Type::kFloat32 : Type::kInt32;
  std::vector<OpDefinition::Input> inputs = {
      {"X", Type::kUint8}, {"row_indices", Type::kInt32}, {"row_weights", weights}};
  if (kOrder == Order::kWide) inputs.push_back({"row_ties", Type::kInt32});
  inputs.push_back({"column_indices", Type::kInt32});
  inputs.push_back({"column_weights", weights});
  if (kOrder == Order::kWide) inputs.push_back({"column_ties", Type::kInt32});
  for (const OpDefinition::Input& scalar : scalars) inputs.push_back(scalar);
  return {name, inputs, Type::kUint8, Create<ResizeBytesOp, kOrder>};
}

}  // namespace

ResizeBytesOp::ResizeBytesOp(const Attributes& attributes, Order order)
    : layout_(attributes),
      order_(order == Order::kWide && ReadInt(attributes, "truncates", 0, 1) ? Order::kTruncated : order) {}

ResizeBytesOp::Arguments ResizeBytesOp::Read(const std::vector<Tensor>& inputs) const {
  const Images images = layout_.View(inputs[0]);
  const ByteAxis rows = ReadAxis(&inputs[1], images.height);
  const ByteAxis columns = ReadAxis(&inputs[HasTies() ? 4 : 3], images.width);
  BytePasses passes{order_};
  if (order_ == Order::kStored) passes.vertical_first = ReadCount(inputs[5], 1);
  if (order_ == Order::kFloat) passes.tail = ReadCount(inputs[5], INT32_MAX);
  if (order_ == Order::kMeanFloat) {
    passes.area = ReadCount(inputs[5], INT32_MAX);
    passes.gain = ReadScalar<float>(inputs[6]);
  }
  if (layout_.channels_first()) passes.planes = inputs[0].shape[1];
  return {rows, columns, passes};
}

void ResizeBytesOp::Run(const std::vector<Tensor>& inputs, Context& context) const {
  const auto [rows, columns, passes] = Read(inputs);
  const Shape shape = layout_.ResizedShape(inputs[0], rows.size, columns.size);
  auto* output = context.AllocateOutput<uint8_t>(shape);
  const Images images = layout_.View(inputs[0]);
  if (ElementCount(shape) != 0)
    ByteResize(rows, columns, passes, images.channels).Run(images, output, context);
}

ByteAxis ResizeBytesOp::ReadAxis(const Tensor* tables, int64_t input_size) const {
  const Tensor &indices = tables[0], &weights = tables[1];
  CheckTaps(indices, weights, input_size);
  ByteAxis axis{indices.As<int32_t>(), weights.data, indices.shape[0], indices.shape[1]};
  if (order_ == Order::kTruncated) {
    CheckShape(weights, {axis.size, 2});
    CheckIndices(weights, 0, kUnitWeight);
  }
  if (HasTies()) {
    CheckShape(tables[2], {axis.size});
    CheckIndices(tables[2], 0, 1);
    axis.even_ties = tables[2].As<int32_t>();
  }
  return axis;
}

OpDefinition DefineResizeFixedPoint() {
  return Define<Order::kStored>("ResizeFixedPoint", {{"vertical_first", Type::kInt32}});
}

OpDefinition DefineResizeFixedPointWide() { return Define<Order::kWide>("ResizeFixedPointWide", {}); }

OpDefinition DefineResizeSeparableRounded() {
  return Define<Order::kFloat>("ResizeSeparableRounded", {{"tail", Type::kInt32}});
}

OpDefinition DefineResizeMeanFixedPoint() {
  return Define<Order::kMeanFixedPoint>("ResizeMeanFixedPoint", {});
}

OpDefinition DefineResizeMeanRounded() {
  return Define<Order::kMeanFloat>("ResizeMeanRounded", {{"area", Type::kInt32}, {"gain", Type::kFloat32}});
}

}  // namespace halfpixel
