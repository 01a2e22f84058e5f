#include "ops/checks.h"

#include <algorithm>

namespace halfpixel {

std::string ShapeText(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) {
    text += (text.empty() ? "" : ", ") + (size == kAnySize ? "?" : std::to_string(size));
  }
  return "[" + text + "]";
}

void CheckElementLimit(const char* what, const Shape& shape) {
  constexpr int64_t kMost = Context::kMaxElements;
  int64_t elements = 1;
  for (const int64_t size : shape) {
    if (size < 0 || size > kMost || (elements *= std::max<int64_t>(size, 1)) > kMost) {
      Fail(what, " of shape ", ShapeText(shape), " is past the limit of ", kMost, " elements");
    }
  }
}

void CheckShape(const Tensor& tensor, std::initializer_list<int64_t> expected) {
  const auto matches = [](int64_t size, int64_t wanted) { return wanted == kAnySize || size == wanted; };
  if (!std::equal(tensor.shape.begin(), tensor.shape.end(), expected.begin(), expected.end(), matches)) {
    Fail(tensor.name, " must have shape ", ShapeText(expected), ", not ", ShapeText(tensor.shape));
  }
}

void CheckType(const Tensor& tensor, std::initializer_list<ElementType> allowed) {
  if (std::count(allowed.begin(), allowed.end(), tensor.type) != 0) return;
  std::string names;
  for (const ElementType type : allowed)
    names += (names.empty() ? "" : " or ") + std::string(ElementName(type));
  Fail(tensor.name, " must be ", names, ", not ", ElementName(tensor.type));
}

void CheckCastsToFloat(const Tensor& tensor) {
  using Type = ElementType;
  CheckType(tensor, {Type::kFloat32, Type::kFloat16, Type::kBfloat16, Type::kFloat64, Type::kUint8,
                     Type::kInt8, Type::kUint16, Type::kInt16, Type::kUint32, Type::kInt32, Type::kInt64});
}

void CheckIndices(const Tensor& indices, int64_t lowest, int64_t highest) {
  const int32_t* values = indices.As<int32_t>();
  const int64_t count = ElementCount(indices.shape);
  if (count == 0) return;
  // No early exit, so that this vectorises.
  int32_t least = values[0], greatest = values[0];
  for (int64_t i = 0; i < count; ++i) {
    least = std::min(least, values[i]);
    greatest = std::max(greatest, values[i]);
  }
  if (least < lowest || greatest > highest) {
    Fail(indices.name, " holds ", least < lowest ? least : greatest, ", which is out of range [", lowest,
         ", ", highest, "]");
  }
}

void CheckTaps(const Tensor& indices, const Tensor& weights, int64_t input_size) {
  CheckShape(indices, {kAnySize, kAnySize});
  CheckShape(weights, {indices.shape[0], indices.shape[1]});
  CheckIndices(indices, 0, input_size - 1);
  if (indices.shape[0] != 0 && indices.shape[1] == 0) Fail(indices.name, " must have at least one tap");
}

int64_t ReadInt(const Attributes& attributes, const char* name, int64_t lowest, int64_t highest) {
  const int64_t value = attributes.Int(name);
  if (value < lowest || value > highest) Fail(name, " must be ", lowest, " to ", highest, "; got ", value);
  return value;
}

}  // namespace halfpixel
