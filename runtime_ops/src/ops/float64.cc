// Arithmetic in float64, which TFLite lacks, and in which Pillow and OpenCV work out their sizes and taps.
#include <algorithm>
#include <cmath>
#include <map>

#include "ops/checks.h"

namespace halfpixel {
namespace {

using Function = double (*)(double, double, double);

#define HALFPIXEL_OF_ABC(expression)                                                              \
  []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { \
    return expression;                                                                            \
  }

Function FindElementwise(const std::string& name) {
  const std::map<std::string, Function> functions = {
      {"add", HALFPIXEL_OF_ABC(a + b)},
      {"subtract", HALFPIXEL_OF_ABC(a - b)},
      {"multiply", HALFPIXEL_OF_ABC(a * b)},
      {"divide", HALFPIXEL_OF_ABC(a / b)},
      {"minimum", HALFPIXEL_OF_ABC(std::min(a, b))},
      {"maximum", HALFPIXEL_OF_ABC(std::max(a, b))},
      {"less", HALFPIXEL_OF_ABC(a < b)},
      {"less_equal", HALFPIXEL_OF_ABC(a <= b)},
      {"equal", HALFPIXEL_OF_ABC(a == b)},
      {"abs", HALFPIXEL_OF_ABC(std::abs(a))},
      {"floor", HALFPIXEL_OF_ABC(std::floor(a))},
      {"ceil", HALFPIXEL_OF_ABC(std::ceil(a))},
      {"round_even", HALFPIXEL_OF_ABC(std::nearbyint(a))},
      {"sin", HALFPIXEL_OF_ABC(std::sin(a))},
      {"exp", HALFPIXEL_OF_ABC(std::exp(a))},
      {"where", HALFPIXEL_OF_ABC(a != 0 ? b : c)},
  };
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

double* Allocate(Context& context, const Shape& shape) {
  return static_cast<double*>(context.AllocateOutput(shape));
}

Shape Broadcast(const std::vector<Tensor>& inputs) {
  Shape shape;
  for (const Tensor& input : inputs) {
    if (input.shape.size() > shape.size()) shape.insert(shape.begin(), input.shape.size() - shape.size(), 1);
    auto length = shape.end() - input.shape.size();
    for (const int64_t own : input.shape) {
      if (*length == 1) *length = own;
      if (own != 1 && own != *length) Fail(input.name, " does not broadcast from ", ShapeText(input.shape));
      ++length;
    }
  }
  return shape;
}

void Map(Function function, const std::vector<Tensor>& inputs, Context& context) {
  const Shape shape = Broadcast(inputs);
  double* output = Allocate(context, shape);
  const int64_t count = ElementCount(shape), width = shape.empty() ? 1 : shape.back();
  for (int64_t row = 0; row * width < count; ++row) {
    const double* starts[3];
    int64_t steps[3];
    for (int i = 0; i < 3; ++i) {
      const Shape& own = inputs[i].shape;
      int64_t stride = own.empty() ? 1 : own.back(), rest = row;
      starts[i] = inputs[i].As<double>();
      steps[i] = stride > 1;
      for (size_t back = 2; back <= own.size(); ++back) {
        const int64_t length = shape.end()[-back], own_length = own.end()[-back];
        starts[i] += rest % length % own_length * stride;
        stride *= own_length;
        rest /= length;
      }
    }
    for (int64_t x = 0; x < width; ++x) {
      *output++ = function(starts[0][x * steps[0]], starts[1][x * steps[1]], starts[2][x * steps[2]]);
    }
  }
}

// A tensor with no empty dimension, as [outer, length, inner] around one axis.
struct Slabs {
  int64_t outer, length, inner;

  Slabs(const Tensor& tensor, int64_t axis) {
    const Shape& shape = tensor.shape;
    if (axis < 0 || axis >= static_cast<int64_t>(shape.size()) || ElementCount(shape) == 0) {
      Fail(tensor.name, " is empty or has no axis ", axis, ": its shape is ", ShapeText(shape));
    }
    outer = ElementCount({shape.begin(), shape.begin() + axis});
    length = shape[axis];
    inner = ElementCount({shape.begin() + axis + 1, shape.end()});
  }
};

void Take(const Tensor& table, const Tensor& indices, int64_t axis, Context& context) {
  const Slabs slabs(table, axis);
  Shape shape = table.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  double* output = Allocate(context, shape);
  const int64_t count = ElementCount(indices.shape);
  for (int64_t slab = 0; slab < slabs.outer; ++slab) {
    for (int64_t i = 0; i < count; ++i) {
      const double index = indices.As<double>()[i];
      if (!(index >= 0 && index < slabs.length)) Fail("the index ", index, " is out of bounds");
      const int64_t start = (slab * slabs.length + static_cast<int64_t>(index)) * slabs.inner;
      output = std::copy_n(table.As<double>() + start, slabs.inner, output);
    }
  }
}

void Join(const Tensor& first, const Tensor& second, int64_t axis, Context& context) {
  const Slabs left(first, axis), right(second, axis);
  Shape shape = first.shape;
  shape[axis] = right.length;
  if (shape != second.shape) Fail("cannot join ", ShapeText(first.shape), " and ", ShapeText(second.shape));
  shape[axis] += left.length;
  double* output = Allocate(context, shape);
  const int64_t left_size = left.length * left.inner, right_size = right.length * right.inner;
  for (int64_t slab = 0; slab < left.outer; ++slab) {
    output = std::copy_n(first.As<double>() + slab * left_size, left_size, output);
    output = std::copy_n(second.As<double>() + slab * right_size, right_size, output);
  }
}

void RunningSums(const Tensor& terms, int64_t axis, Context& context) {
  const Slabs slabs(terms, axis);
  double* sums = Allocate(context, terms.shape);
  const int64_t size = slabs.length * slabs.inner;
  for (int64_t i = 0; i < slabs.outer * size; ++i) {
    sums[i] = terms.As<double>()[i];
    if (i % size >= slabs.inner) sums[i] += sums[i - slabs.inner];
  }
}

class Float64Op : public Op {
 public:
  explicit Float64Op(const Attributes& attributes)
      : operation_(attributes.String("operation")),
        axis_(attributes.Int("axis")),
        elementwise_(FindElementwise(operation_)) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    if (elementwise_ != nullptr) return Map(elementwise_, inputs, context);
    if (operation_ == "take") return Take(inputs[0], inputs[1], axis_, context);
    if (operation_ == "join") return Join(inputs[0], inputs[1], axis_, context);
    if (operation_ == "running_sums") return RunningSums(inputs[0], axis_, context);
    if (operation_ != "largest") Fail("the operation \"", operation_, "\" is not known");
    const int64_t count = ElementCount(inputs[0].shape);
    if (count == 0) Fail("A is empty");
    *Allocate(context, {}) = *std::max_element(inputs[0].As<double>(), inputs[0].As<double>() + count);
  }

 private:
  std::string operation_;
  int64_t axis_;
  Function elementwise_;
};

}  // namespace

OpDefinition DefineFloat64() {
  const ElementType type = ElementType::kFloat64;
  return {"Float64", {{"A", type}, {"B", type}, {"C", type}}, type, Create<Float64Op>};
}

}  // namespace halfpixel
