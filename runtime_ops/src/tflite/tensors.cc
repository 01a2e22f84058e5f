#include "tflite/tensors.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "host/process.h"
#include "ops/checks.h"

namespace halfpixel::litert {
namespace {

constexpr size_t kMaxRank = 8;

// The layout is a count, then count + 1 offsets from the tensor's start, all int32, then the text.
std::vector<std::string> ReadStrings(const RuntimeTensor& tensor, int64_t count) {
  if (count == 0) return {};
  if (tensor.data == nullptr) Fail("a string input has not been set");
  const auto* bytes = static_cast<const char*>(tensor.data);
  const auto word = [&](uint64_t index) {
    uint32_t value;
    if (index >= tensor.bytes / sizeof value) Fail("a string input is damaged");
    std::memcpy(&value, bytes + index * sizeof value, sizeof value);
    return value;
  };
  if (word(0) != count) Fail("a string input holds ", word(0), " strings, where its shape says ", count);
  std::vector<std::string> strings;
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t begin = word(i + 1), end = word(i + 2);
    if (begin > end || end > tensor.bytes) Fail("a string input is damaged");
    strings.emplace_back(bytes + begin, bytes + end);
  }
  return strings;
}

uint32_t ReadNumber(std::string_view text) {
  uint32_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size()) Fail("a shape in its options is damaged");
  return number;
}

}  // namespace

RuntimeTensor& TensorAt(RuntimeContext& context, int index) {
  if (index < 0 || static_cast<size_t>(index) >= context.tensors_size) Fail("a tensor is missing");
  return context.tensors[index];
}

ElementType TypeOf(const RuntimeTensor& tensor) {
  using Type = ElementType;
  // In the order of LiteRT's numbers.
  static constexpr Type kTypes[] = {Type::kAny,    Type::kFloat32, Type::kInt32,   Type::kUint8,
                                    Type::kInt64,  Type::kString,  Type::kBool,    Type::kInt16,
                                    Type::kAny,    Type::kInt8,    Type::kFloat16, Type::kFloat64,
                                    Type::kAny,    Type::kUint64,  Type::kAny,     Type::kAny,
                                    Type::kUint32, Type::kUint16,  Type::kAny,     Type::kBfloat16};
  return static_cast<size_t>(tensor.type) < std::size(kTypes) ? kTypes[tensor.type] : Type::kAny;
}

Shape ShapeOf(const RuntimeTensor& tensor) {
  return tensor.dims == nullptr ? Shape{} : Shape(tensor.dims->begin(), tensor.dims->end());
}

Tensor View(const RuntimeTensor& tensor, std::forward_list<std::vector<std::string>>& strings) {
  Tensor view{TypeOf(tensor), ShapeOf(tensor), tensor.data};
  int64_t count = 1;
  for (const int64_t side : view.shape) {
    if (side < 0 || __builtin_mul_overflow(count, side, &count)) {
      Fail("an input has the shape ", ShapeText(view.shape));
    }
  }
  if (view.type == ElementType::kString) {
    view.data = strings.emplace_front(ReadStrings(tensor, count)).data();
  } else if (const size_t size = ElementSize(view.type); size != 0 && count != 0) {
    const bool whole = tensor.data != nullptr && tensor.bytes / size >= static_cast<uint64_t>(count);
    if (!whole || tensor.sparsity != nullptr)
      Fail("an input of shape ", ShapeText(view.shape), " lacks data");
  }
  return view;
}

void Resize(RuntimeContext& context, RuntimeTensor& tensor, const Shape& shape) {
  auto* dims = static_cast<IntArray*>(host::Allocate(sizeof(int) * (1 + shape.size())));
  if (dims == nullptr) throw std::bad_alloc();
  dims->size = shape.size();
  std::copy(shape.begin(), shape.end(), dims->begin());
  if (context.ResizeTensor(&context, &tensor, dims) != kOk) {
    Fail("the runtime cannot make an output of shape ", ShapeText(shape));
  }
}

ShapeRule::ShapeRule(const std::string& text) {
  std::istringstream list(text);
  for (std::string side; std::getline(list, side, ',');) {
    if (sides_.size() == kMaxRank) Fail("a shape in its options is damaged");
    const size_t colon = side.find(':');
    if (colon == std::string::npos) {
      sides_.push_back({std::nullopt, ReadNumber(side)});
    } else {
      sides_.push_back({ReadNumber(side.substr(0, colon)), ReadNumber(side.substr(colon + 1))});
    }
  }
}

std::optional<Shape> ShapeRule::Apply(const std::vector<Shape>& inputs) const {
  Shape shape;
  int64_t elements = 1;
  for (const auto& [input, number] : sides_) {
    if (input && (*input >= inputs.size() || number >= inputs[*input].size())) return std::nullopt;
    shape.push_back(input ? inputs[*input][number] : number);
    elements *= std::max<int64_t>(shape.back(), 1);
    if (shape.back() < 0 || elements > Context::kMaxElements) return std::nullopt;
  }
  return shape;
}

}  // namespace halfpixel::litert
