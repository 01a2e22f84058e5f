#include "kernels/volume.h"
#include "ops/layout.h"
#include "ops/tables.h"

namespace halfpixel {
namespace {

// A tensor [N, C, D, H, W] as one of rank 4, whose channels are the slices of a volume.
Tensor AsSlices(const Tensor& volumes) {
  CheckShape(volumes, {kAnySize, kAnySize, kAnySize, kAnySize, kAnySize});
  Tensor slices = volumes;
  slices.shape.erase(slices.shape.begin());
  slices.shape[0] = ElementCount({volumes.shape[0], volumes.shape[1]});
  return slices;
}

Shape ResizedVolumes(const Tensor& volumes, int64_t depth, int64_t height, int64_t width) {
  const Shape slices = Layout::ChannelsFirst().ResizedShape(AsSlices(volumes), height, width);
  return {volumes.shape[0], volumes.shape[1], depth, slices[2], slices[3]};
}

class ResizeVolumeNearestOp : public Op {
 public:
  explicit ResizeVolumeNearestOp(const Attributes&) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const Images slices = Layout::ChannelsFirst().View(AsSlices(inputs[0]));
    const int64_t depth_size = inputs[0].shape[2];
    const NearestAxis depth = ReadNearestAxis(inputs[1], depth_size);
    const NearestAxis rows = ReadNearestAxis(inputs[2], slices.height);
    const NearestAxis columns = ReadNearestAxis(inputs[3], slices.width);
    const Shape shape = ResizedVolumes(inputs[0], depth.size, rows.size, columns.size);
    void* output = context.AllocateOutput(shape);
    if (ElementCount(shape) != 0)
      ResizeVolumeNearest(slices, depth_size, depth, rows, columns, output, context);
  }
};

class ResizeVolumeOp : public Op {
 public:
  explicit ResizeVolumeOp(const Attributes&) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    CheckCastsToFloat(inputs[0]);
    const Images slices = Layout::ChannelsFirst().View(AsSlices(inputs[0]));
    const int64_t depth_size = inputs[0].shape[2];
    const FilterAxis depth = ReadFilterAxis(inputs[1], inputs[2], depth_size);
    const FilterAxis rows = ReadFilterAxis(inputs[3], inputs[4], slices.height);
    const FilterAxis columns = ReadFilterAxis(inputs[5], inputs[6], slices.width);
    const Shape shape = ResizedVolumes(inputs[0], depth.size, rows.size, columns.size);
    const bool is_empty = ElementCount(shape) == 0;
    if (!is_empty) CheckElementLimit("the stack of resized slices", {slices.count, rows.size, columns.size});
    auto* output = context.AllocateOutput<float>(shape);
    if (!is_empty) ResizeVolume(slices, depth_size, depth, rows, columns, output, context);
  }
};

}  // namespace

OpDefinition DefineResizeVolumeNearest() {
  return {"ResizeVolumeNearest",
          {{"X", ElementType::kAny},
           {"depth_indices", ElementType::kInt32},
           {"row_indices", ElementType::kInt32},
           {"column_indices", ElementType::kInt32}},
          ElementType::kAny,
          Create<ResizeVolumeNearestOp>};
}

OpDefinition DefineResizeVolume() {
  return {"ResizeVolume",
          {{"X", ElementType::kAny},
           {"depth_indices", ElementType::kInt32},
           {"depth_weights", ElementType::kFloat32},
           {"row_indices", ElementType::kInt32},
           {"row_weights", ElementType::kFloat32},
           {"column_indices", ElementType::kInt32},
           {"column_weights", ElementType::kFloat32}},
          ElementType::kFloat32,
          Create<ResizeVolumeOp>};
}

}  // namespace halfpixel
