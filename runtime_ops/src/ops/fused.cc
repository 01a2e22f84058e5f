#include "ops/fused.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <string_view>

#include "ops/registry.h"

namespace halfpixel {
namespace {

using Type = ElementType;

constexpr size_t kKeptPlans = 8;
constexpr std::string_view kChannelsLast = "NHWC", kChannelsFirst = "NCHW";

// The place of a table among an op's inputs, or their number if it has none of that name.
size_t PlaceOf(const OpDefinition& definition, std::string_view name) {
  size_t place = 0;
  while (place < definition.inputs.size() && definition.inputs[place].name != name) ++place;
  return place;
}

const OpDefinition& ReadResize(const Attributes& attributes) {
  const std::string name = attributes.String("resize");
  const OpDefinition* found = FindOp(name);
  if (found == nullptr || PlaceOf(*found, "row_indices") != 1)
    Fail("resize must name an op with row_indices; got \"", name, "\"");
  return *found;
}

// Whether these are the axes of a layout, of which the batch and the channels may be left out.
bool AreOf(const std::string& axes, std::string_view layout) {
  std::string kept(layout);
  const auto is_left_out = [&](char axis) { return std::strchr("NC", axis) && axes.find(axis) == axes.npos; };
  kept.erase(std::remove_if(kept.begin(), kept.end(), is_left_out), kept.end());
  return kept == axes;
}

std::string ReadAxes(const Attributes& attributes, const char* name) {
  const std::string axes = attributes.String(name);
  if (!AreOf(axes, kChannelsLast) && !AreOf(axes, kChannelsFirst))
    Fail(name, " must be NHWC or NCHW, with or without N and C; got \"", axes, "\"");
  return axes;
}

// An axis that only one of the two has is of length one.
Shape Rearranged(const Shape& shape, std::string_view from, std::string_view to) {
  bool fits = shape.size() == from.size();
  for (size_t i = 0; fits && i < from.size(); ++i) fits = shape[i] == 1 || to.find(from[i]) != to.npos;
  if (!fits) Fail("the shape ", ShapeText(shape), " cannot go from the axes ", from, " to ", to);
  Shape result;
  for (const char axis : to) result.push_back(from.find(axis) == from.npos ? 1 : shape[from.find(axis)]);
  return result;
}

std::string_view AxesOf(const Layout& layout) {
  return layout.channels_first() ? kChannelsFirst : kChannelsLast;
}

// Hands an output on, with other axes.
class Relabelled final : public Context {
 public:
  Relabelled(Context& context, std::string_view from, std::string_view to)
      : context_(context), from_(from), to_(to) {}

  void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) override {
    context_.ParallelFor(count, task);
  }

 private:
  void* Allocate(const Shape& shape) override {
    return context_.AllocateOutput(Rearranged(shape, from_, to_));
  }

  Context& context_;
  const std::string_view from_, to_;
};

// Returns the pixels that a table names, in order, and has it name their places in that list.
// The border stays one place outside it, where only a bordered resize takes it.
std::vector<int32_t> Compact(Tensor& indices, int64_t length, std::vector<int32_t>& storage) {
  CheckIndices(indices, -1, length);
  storage.assign(indices.As<int32_t>(), indices.As<int32_t>() + ElementCount(indices.shape));
  std::vector<int32_t> used;
  std::copy_if(storage.begin(), storage.end(), std::back_inserter(used),
               [=](int32_t index) { return index >= 0 && index < length; });
  std::sort(used.begin(), used.end());
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (int32_t& index : storage) {
    if (index >= 0) index = std::lower_bound(used.begin(), used.end(), index) - used.begin();
  }
  indices.data = storage.data();
  return used;
}

class FusedOp : public Op {
 public:
  explicit FusedOp(const Attributes& attributes) : fused_(attributes) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    fused_.Run(inputs[0], inputs[1], context);
  }

 private:
  FusedResize fused_;
};

}  // namespace

struct FusedResize::Plan {
  Shape key;
  // The resize's tables, then the frame and the picks.
  std::vector<Buffer> results;
  // The resize's inputs. Of the image, only the type and the shape are set.
  std::vector<Tensor> inputs;
  // For a resize of uint8 in memory.
  std::optional<ByteResize> bytes;
  Shape resized;
  // It gives the resized image, or else only the pixels that the resize reads.
  std::optional<StreamedResize> streamed;
  bool streams_resize = false;
  std::vector<int32_t> compacted[2];
};

FusedResize::FusedResize(const Attributes& attributes)
    : resize_(ReadResize(attributes), attributes),
      layout_(attributes),
      rule_(attributes.String("rule")),
      input_axes_(ReadAxes(attributes, "input_axes")),
      output_axes_(ReadAxes(attributes, "output_axes")) {
  if (!AreOf(input_axes_, AxesOf(layout_))) Fail("input_axes and height_axis state different layouts");
}

void FusedResize::Run(const Tensor& levels, const Tensor& image, Context& context) const {
  const Tensor batch{image.type, Rearranged(image.shape, input_axes_, AxesOf(layout_)), image.data,
                     image.name};
  const auto plan = PlanFor(batch, nullptr);
  Finish(*plan, levels, image.type, context, [&](Context& target) { Resize(*plan, batch, target); });
}

void FusedResize::Run(const Tensor& levels, RowReader& reader, Context& context) const {
  if (input_axes_ != "HWC") Fail("a file's input_axes must be HWC");
  const auto upright = [](const StoredImage& image) {
    return Rearranged(image.UprightShape(), "HWC", kChannelsLast);
  };
  const auto plan = PlanFor({Type::kUint8, upright(reader.image()), nullptr, "X"}, &reader.image());
  const auto decode = [&](Context& target) {
    plan->streamed->Run(reader, target.AllocateOutput<uint8_t>(upright(plan->streamed->result())));
  };
  if (plan->streams_resize) return Finish(*plan, levels, Type::kUint8, context, decode);
  Buffer picked(Type::kUint8);
  decode(picked);
  Finish(*plan, levels, Type::kUint8, context,
         [&](Context& target) { Resize(*plan, picked.tensor(), target); });
}

std::shared_ptr<const FusedResize::Plan> FusedResize::PlanFor(const Tensor& image,
                                                              const StoredImage* stored) const {
  Shape key = image.shape;
  key.push_back(stored ? stored->orientation.Code() : -1);
  std::unique_lock<std::mutex> lock(mutex_);
  const auto kept = std::find_if(plans_.begin(), plans_.end(), [&](const auto& x) { return x->key == key; });
  if (kept != plans_.end()) {
    std::rotate(plans_.begin(), kept, kept + 1);
    return plans_.front();
  }
  lock.unlock();
  const auto plan = NewPlan(key, image, stored);
  lock.lock();
  if (plans_.size() == kKeptPlans) plans_.pop_back();
  plans_.push_front(plan);
  return plan;
}

std::shared_ptr<const FusedResize::Plan> FusedResize::NewPlan(const Shape& key, const Tensor& image,
                                                              const StoredImage* stored) const {
  const OpDefinition& definition = resize_.definition();
  std::vector<Type> types;
  for (size_t i = 1; i < definition.inputs.size(); ++i) types.push_back(definition.inputs[i].type);
  types.insert(types.end(), 2, Type::kInt32);
  const auto plan = std::make_shared<Plan>();
  plan->key = key;
  plan->results = rule_.Results(Rearranged(image.shape, AxesOf(layout_), kChannelsLast), types);
  std::vector<Tensor>& inputs = plan->inputs = {image};
  for (size_t i = 1; i < definition.inputs.size(); ++i) {
    inputs.push_back(plan->results[i - 1].tensor());
    inputs[i].name = definition.inputs[i].name;
  }
  const auto* bytes =
      image.type == Type::kUint8 ? dynamic_cast<const ResizeBytesOp*>(&resize_.op()) : nullptr;
  if (stored && bytes) {
    const auto [rows, columns, passes] = bytes->Read(inputs);
    layout_.ResizedShape(image, rows.size, columns.size);
    plan->streams_resize = StreamedResize::CanTurn(passes, stored->orientation);
    if (plan->streams_resize) {
      plan->streamed.emplace(rows, columns, passes, *stored);
      return plan;
    }
  }
  if (stored) {
    const auto rows = Compact(inputs[1], image.shape[1], plan->compacted[0]);
    const auto columns =
        Compact(inputs[PlaceOf(definition, "column_indices")], image.shape[2], plan->compacted[1]);
    plan->streamed = StreamedResize::Picking(rows, columns, *stored);
    inputs[0].shape[1] = rows.size();
    inputs[0].shape[2] = columns.size();
  }
  if (bytes) {
    const auto [rows, columns, passes] = bytes->Read(inputs);
    plan->resized = layout_.ResizedShape(inputs[0], rows.size, columns.size);
    if (ElementCount(inputs[0].shape) != 0 && rows.size != 0 && columns.size != 0)
      plan->bytes.emplace(rows, columns, passes, layout_.View(inputs[0]).channels);
  }
  return plan;
}

void FusedResize::Resize(const Plan& plan, const Tensor& image, Context& context) const {
  if (plan.bytes)
    return plan.bytes->Run(layout_.View(image), context.AllocateOutput<uint8_t>(plan.resized), context);
  std::vector<Tensor> inputs = plan.inputs;
  inputs[0] = image;
  resize_.Run(std::move(inputs), context);
}

void FusedResize::Finish(const Plan& plan, const Tensor& levels, Type image_type, Context& context,
                         const std::function<void(Context&)>& resize) const {
  const Type type = resize_.definition().OutputType(image_type);
  if (ElementCount(levels.shape) == 0) {
    CheckType(levels, {type});
    if (!AreOf(output_axes_, AxesOf(layout_))) Fail("only with levels may output_axes change the layout");
    Relabelled output(context, AxesOf(layout_), output_axes_);
    return resize(output);
  }
  if (type != Type::kUint8) Fail("levels must be empty, since the resize gives ", ElementName(type));
  Buffer resized(type, &context);
  resize(resized);
  const Shape lengths = Rearranged(resized.tensor().shape, AxesOf(layout_), kChannelsLast);
  Tensor frame = plan.results.end()[-2].tensor(), picks = plan.results.back().tensor();
  frame.name = "the frame", picks.name = "the picks";
  CheckShape(frame, {4});
  CheckIndices(frame, 0, INT32_MAX);
  CheckShape(picks, {kAnySize});
  CheckIndices(picks, 0, lengths[3] - 1);
  const int64_t channels = picks.shape[0];
  CheckShape(levels, {channels, kLevelCount});
  const int32_t* margins = frame.As<int32_t>();
  const Shape framed{lengths[0], lengths[1] + margins[0] + margins[2], lengths[2] + margins[1] + margins[3],
                     channels};
  void* output = context.AllocateOutput(Rearranged(framed, kChannelsLast, output_axes_));
  const Framing framing{{lengths[0], lengths[1], lengths[2], lengths[3], layout_.channels_first()},
                        {framed[0], framed[1], framed[2], channels, !AreOf(output_axes_, kChannelsLast)},
                        margins[0],
                        margins[1],
                        {picks.As<int32_t>(), picks.As<int32_t>() + channels}};
  if (ElementCount(framed) != 0)
    LookUpLevels(resized.tensor().As<uint8_t>(), framing, levels.data, ElementSize(levels.type), output,
                 context);
}

OpDefinition DefineFusedUint8() {
  return {"FusedUint8", {{"levels", Type::kAny}, {"X", Type::kUint8}}, Type::kAny, Create<FusedOp>};
}

OpDefinition DefineFusedFloat32() {
  return {"FusedFloat32", {{"levels", Type::kAny}, {"X", Type::kFloat32}}, Type::kAny, Create<FusedOp>};
}

}  // namespace halfpixel
