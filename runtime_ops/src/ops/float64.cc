#include "ops/float64.h"

#include <algorithm>
#include <cmath>

#include "ops/checks.h"

namespace halfpixel {
namespace {

using Operands = std::vector<Tensor>;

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

// Row by row. In the common cases an operand's step along a row is known, so that the loop is vectorised.
template <typename Function>
void Map(Function function, const Operands& inputs, Context& context) {
  const Shape shape = Broadcast(inputs);
  double* output = context.AllocateOutput<double>(shape);
  const int64_t count = ElementCount(shape);
  const bool is_flat = std::all_of(inputs.begin(), inputs.end(), [&](const Tensor& input) {
    return ElementCount(input.shape) == count || ElementCount(input.shape) == 1;
  });
  const int64_t width = is_flat ? count : shape.back();
  for (int64_t row = 0; row * width < count; ++row, output += width) {
    const double* starts[3];
    int64_t steps[3];
    for (int i = 0; i < 3; ++i) {
      const Shape& own = inputs[i].shape;
      int64_t stride = is_flat || own.empty() ? ElementCount(own) : own.back(), rest = row;
      starts[i] = inputs[i].As<double>();
      steps[i] = stride > 1;
      for (size_t back = 2; !is_flat && back <= own.size(); ++back) {
        const int64_t length = shape.end()[-back], own_length = own.end()[-back];
        const int64_t outer = rest < length ? 0 : rest / length;
        if (own_length != 1) starts[i] += (rest - outer * length) * stride;
        stride *= own_length;
        rest = outer;
      }
    }
    const auto fill = [&](int64_t a, int64_t b, int64_t c) {
      for (int64_t x = 0; x < width; ++x)
        output[x] = function(starts[0][x * a], starts[1][x * b], starts[2][x * c]);
    };
    if (steps[0] && steps[2]) {
      steps[1] ? fill(1, 1, 1) : fill(1, 0, 1);
    } else {
      fill(steps[0], steps[1], steps[2]);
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

void Take(const Operands& operands, int64_t axis, Context& context) {
  const Tensor &table = operands[0], &indices = operands[1];
  const Slabs slabs(table, axis);
  Shape shape = table.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  double* output = context.AllocateOutput<double>(shape);
  const int64_t count = ElementCount(indices.shape);
  for (int64_t slab = 0; slab < slabs.outer; ++slab) {
    for (int64_t i = 0; i < count; ++i) {
      const double index = indices.As<double>()[i];
      if (!(index >= -slabs.length && index < slabs.length)) Fail("the index ", index, " is out of bounds");
      const int64_t place = static_cast<int64_t>(index < 0 ? index + slabs.length : index);
      const int64_t start = (slab * slabs.length + std::min(place, slabs.length - 1)) * slabs.inner;
      output = std::copy_n(table.As<double>() + start, slabs.inner, output);
    }
  }
}

void Join(const Operands& operands, int64_t axis, Context& context) {
  const Tensor &first = operands[0], &second = operands[1];
  const Slabs left(first, axis), right(second, axis);
  Shape shape = first.shape;
  shape[axis] = right.length;
  if (shape != second.shape) Fail("cannot join ", ShapeText(first.shape), " and ", ShapeText(second.shape));
  shape[axis] += left.length;
  double* output = context.AllocateOutput<double>(shape);
  const int64_t left_size = left.length * left.inner, right_size = right.length * right.inner;
  for (int64_t slab = 0; slab < left.outer; ++slab) {
    output = std::copy_n(first.As<double>() + slab * left_size, left_size, output);
    output = std::copy_n(second.As<double>() + slab * right_size, right_size, output);
  }
}

// Each sum is rounded to T.
template <typename T>
void RunningSums(const Operands& operands, int64_t axis, Context& context) {
  const Tensor& terms = operands[0];
  const Slabs slabs(terms, axis);
  double* sums = context.AllocateOutput<double>(terms.shape);
  const int64_t size = slabs.length * slabs.inner;
  std::copy_n(terms.As<double>(), slabs.outer * size, sums);
  for (int64_t slab = 0; slab < slabs.outer; ++slab, sums += size) {
    for (int64_t i = slabs.inner; i < size; ++i) sums[i] = static_cast<T>(sums[i] + sums[i - slabs.inner]);
  }
}

void Largest(const Operands& operands, int64_t, Context& context) {
  const double* values = operands[0].As<double>();
  const int64_t count = ElementCount(operands[0].shape);
  if (count == 0) Fail("A is empty");
  *context.AllocateOutput<double>({}) = *std::max_element(values, values + count);
}

class Float64Op : public Op {
 public:
  explicit Float64Op(const Attributes& attributes)
      : operation_(FindFloat64Operation(attributes.String("operation"))), axis_(attributes.Int("axis")) {}

  void Run(const Operands& inputs, Context& context) const override { operation_(inputs, axis_, context); }

 private:
  Float64Operation operation_;
  int64_t axis_;
};

}  // namespace

#define HALFPIXEL_OF_ABC(expression)                                    \
  [](const Operands& operands, int64_t, Context& context) {             \
    Map([]([[maybe_unused]] double a, [[maybe_unused]] double b,        \
           [[maybe_unused]] double c) -> double { return expression; }, \
        operands, context);                                             \
  }

Float64Operation FindFloat64Operation(const std::string& name) {
  constexpr std::pair<const char*, Float64Operation> kOperations[] = {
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
      {"truncate", HALFPIXEL_OF_ABC(std::trunc(a) + 0)},  // An integer has no negative zero.
      {"round_even", HALFPIXEL_OF_ABC(std::nearbyint(a))},
      {"to_float32", HALFPIXEL_OF_ABC(static_cast<float>(a))},
      {"sin", HALFPIXEL_OF_ABC(std::sin(a))},
      {"exp", HALFPIXEL_OF_ABC(std::exp(a))},
      {"where", HALFPIXEL_OF_ABC(a != 0 ? b : c)},
      {"take", Take},
      {"join", Join},
      {"running_sums", RunningSums<double>},
      {"running_sums_float32", RunningSums<float>},
      {"largest", Largest},
  };
  for (const auto& [known, operation] : kOperations) {
    if (name == known) return operation;
  }
  Fail("the operation \"", name, "\" is not known");
}

OpDefinition DefineFloat64() {
  const ElementType type = ElementType::kFloat64;
  return {"Float64", {{"A", type}, {"B", type}, {"C", type}}, type, Create<Float64Op>};
}

}  // namespace halfpixel
