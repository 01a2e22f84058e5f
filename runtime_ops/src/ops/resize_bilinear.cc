// The four bilinear ops: with a float32 or an integer output, and with a border or without.
#include <algorithm>
#include <cmath>

#include "kernels/bilinear.h"
#include "ops/checks.h"
#include "ops/layout.h"

namespace halfpixel {
namespace {

enum class Output { kFloat, kInteger };
enum class Border { kNone, kConstant };

// Beyond the range of every integer type here, and small enough for exact sums in float32.
constexpr int64_t kIntegerLimit = 1 << 16;
// Keeps a fixed-point sum exact in a double.
constexpr float kFixedFractionLimit = 128;

int32_t ReadSmallInt(const Attributes& attributes, const char* name) {
  return ReadInt(attributes, name, -kIntegerLimit, kIntegerLimit);
}

Quantization ReadQuantization(const Attributes& attributes, const char* scale_name,
                              const char* zero_point_name) {
  const float scale = attributes.Float(scale_name);
  if (!std::isfinite(scale) || scale <= 0) Fail(scale_name, " must be positive and finite, not ", scale);
  return {scale, ReadSmallInt(attributes, zero_point_name)};
}

Quantizer ReadQuantizer(const Attributes& attributes) {
  const Quantizer quantizer{ReadQuantization(attributes, "output_scale", "output_zero_point"),
                            ReadChoice<Rounding>(attributes, "rounding",
                                                 {{"half_away", Rounding::kHalfAway},
                                                  {"toward_zero", Rounding::kTowardZero},
                                                  {"add_half", Rounding::kAddHalf}}),
                            ReadSmallInt(attributes, "output_min"), ReadSmallInt(attributes, "output_max")};
  if (quantizer.lowest > quantizer.highest) Fail("output_min must not be greater than output_max");
  return quantizer;
}

bool IsIdentity(Quantization quantization) { return quantization.scale == 1 && quantization.zero_point == 0; }

bool Holds(ElementType type, float value) {
  const auto [lowest, highest] = type == ElementType::kUint8  ? std::pair{0, UINT8_MAX}
                                 : type == ElementType::kInt8 ? std::pair{INT8_MIN, INT8_MAX}
                                                              : std::pair{INT16_MIN, INT16_MAX};
  return value >= lowest && value <= highest && value == std::floor(value);
}

void CheckFixedPoint(const Tensor& fractions) {
  for (int64_t i = 0; i < fractions.shape[0]; ++i) {
    const float fraction = fractions.As<float>()[i];
    if (!(std::abs(fraction) <= kFixedFractionLimit) ||
        static_cast<int32_t>(fraction * 1024) != fraction * 1024) {
      Fail(fractions.name, " holds ", fraction, ", but fixed_point needs multiples of 1/1024 up to ",
           kFixedFractionLimit, " in size");
    }
  }
}

class ResizeBilinearOp : public Op {
 public:
  ResizeBilinearOp(const Attributes& attributes, Output output, Border border) : layout_(attributes) {
    options_.arithmetic = ReadChoice<Arithmetic>(attributes, "arithmetic",
                                                 {{"lerp", Arithmetic::kLerp},
                                                  {"blend", Arithmetic::kBlend},
                                                  {"corners", Arithmetic::kCorners},
                                                  {"fused_corners", Arithmetic::kFusedCorners},
                                                  {"fixed_point", Arithmetic::kFixedPoint}});
    if (border == Border::kConstant) options_.border_value = attributes.Float("border_value");
    if (output == Output::kInteger) {
      options_.input_quantization = ReadQuantization(attributes, "input_scale", "input_zero_point");
      options_.quantizer = ReadQuantizer(attributes);
    }
    if (FixedPoint() &&
        !(options_.quantizer && options_.quantizer->rounding == Rounding::kHalfAway &&
          IsIdentity(options_.quantizer->quantization) && IsIdentity(options_.input_quantization))) {
      Fail("fixed_point needs an integer output, scales of 1, zero points of 0 and half_away rounding");
    }
  }

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    CheckElements(inputs[0]);
    const Images images = layout_.View(inputs[0]);
    const LinearAxis rows = ReadAxis(inputs[1], inputs[2], images.height);
    const LinearAxis columns = ReadAxis(inputs[3], inputs[4], images.width);
    const Shape shape = layout_.ResizedShape(inputs[0], rows.size, columns.size);
    void* output = context.AllocateOutput(shape);
    if (ElementCount(shape) != 0) ResizeBilinear(images, rows, columns, options_, output, context);
  }

 private:
  bool FixedPoint() const { return options_.arithmetic == Arithmetic::kFixedPoint; }

  void CheckElements(const Tensor& input) const {
    if (!options_.quantizer) return CheckCastsToFloat(input);
    CheckType(input, {ElementType::kUint8, ElementType::kInt8, ElementType::kInt16});
    if (!Holds(input.type, options_.quantizer->lowest) || !Holds(input.type, options_.quantizer->highest)) {
      Fail("output_min and output_max must fit in ", ElementName(input.type));
    }
    if (FixedPoint() && !Holds(input.type, options_.border_value.value_or(0))) {
      Fail("fixed_point needs a border_value that fits in ", ElementName(input.type));
    }
  }

  LinearAxis ReadAxis(const Tensor& indices, const Tensor& fractions, int64_t input_size) const {
    CheckShape(indices, {kAnySize, 2});
    CheckShape(fractions, {indices.shape[0]});
    const int margin = options_.border_value ? 1 : 0;
    CheckIndices(indices, -margin, input_size - 1 + margin);
    if (FixedPoint()) CheckFixedPoint(fractions);
    return {indices.As<int32_t>(), fractions.As<float>(), indices.shape[0]};
  }

  Layout layout_;
  BilinearOptions options_;
};

template <Output kOutput, Border kBorder>
OpDefinition Define(const char* name) {
  return {name,
          {{"X", ElementType::kAny},
           {"row_indices", ElementType::kInt32},
           {"row_fractions", ElementType::kFloat32},
           {"column_indices", ElementType::kInt32},
           {"column_fractions", ElementType::kFloat32}},
          kOutput == Output::kFloat ? ElementType::kFloat32 : ElementType::kAny,
          Create<ResizeBilinearOp, kOutput, kBorder>};
}

}  // namespace

OpDefinition DefineResizeBilinear() { return Define<Output::kFloat, Border::kNone>("ResizeBilinear"); }

OpDefinition DefineResizeBilinearBordered() {
  return Define<Output::kFloat, Border::kConstant>("ResizeBilinearBordered");
}

OpDefinition DefineResizeBilinearInteger() {
  return Define<Output::kInteger, Border::kNone>("ResizeBilinearInteger");
}

OpDefinition DefineResizeBilinearIntegerBordered() {
  return Define<Output::kInteger, Border::kConstant>("ResizeBilinearIntegerBordered");
}

}  // namespace halfpixel
