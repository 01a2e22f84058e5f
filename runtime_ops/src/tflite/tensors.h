// LiteRT's tensors as the ops see them. A file can say anything, so each function checks and throws OpError.
#pragma once

#include <forward_list>
#include <optional>

#include "ops/op.h"
#include "tflite/c_api.h"

namespace halfpixel::litert {

RuntimeTensor& TensorAt(RuntimeContext& context, int index);

// kAny for a type that has no counterpart.
ElementType TypeOf(const RuntimeTensor& tensor);

Shape ShapeOf(const RuntimeTensor& tensor);

// The text of a string tensor is copied into `strings`.
Tensor View(const RuntimeTensor& tensor, std::forward_list<std::vector<std::string>>& strings);

void Resize(RuntimeContext& context, RuntimeTensor& tensor, const Shape& shape);

// A shape in terms of the inputs' shapes. In "0:0,224,224,0:3", 0:3 is side 3 of input 0.
class ShapeRule {
 public:
  explicit ShapeRule(const std::string& text);

  // Nothing if an input lacks a side that the rule names, or if the shape would be past the ops' limit.
  std::optional<Shape> Apply(const std::vector<Shape>& inputs) const;

 private:
  struct Side {
    std::optional<uint32_t> input;
    uint32_t number;  // The input's axis, or else the length.
  };

  std::vector<Side> sides_;
};

}  // namespace halfpixel::litert
