// Validation of inputs and attributes. Each check throws OpError, with the cause.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include "ops/op.h"

namespace halfpixel {

// In an expected shape: any size.
constexpr int64_t kAnySize = -1;

std::string ShapeText(const Shape& shape);

// Against Context::kMaxElements.
// Empty axes count as one, so that no product of sizes overflows, here or in the runtime.
void CheckElementLimit(const char* what, const Shape& shape);

void CheckShape(const Tensor& tensor, std::initializer_list<int64_t> expected);

void CheckType(const Tensor& tensor, std::initializer_list<ElementType> allowed);

// The tensor has a type that the interpolating kernels can cast to float32.
void CheckCastsToFloat(const Tensor& tensor);

// Every value of an int32 tensor lies in lowest..highest, both included.
void CheckIndices(const Tensor& indices, int64_t lowest, int64_t highest);

// One axis's tables are both [outputs, taps], and name only pixels of the input.
void CheckTaps(const Tensor& indices, const Tensor& weights, int64_t input_size);

template <typename T>
T ReadScalar(const Tensor& tensor) {
  CheckShape(tensor, {});
  return *tensor.As<T>();
}

// An attribute in lowest..highest, both included.
int64_t ReadInt(const Attributes& attributes, const char* name, int64_t lowest, int64_t highest);

// The value that a string attribute names.
template <typename Value>
Value ReadChoice(const Attributes& attributes, const char* name,
                 std::initializer_list<std::pair<const char*, Value>> choices) {
  const std::string given = attributes.String(name);
  std::string known;
  for (const auto& [text, value] : choices) {
    if (given == text) return value;
    known += (known.empty() ? "" : ", ") + std::string(text);
  }
  Fail(name, " must be one of ", known, "; got \"", given, "\"");
}

}  // namespace halfpixel
