#include "kernels/cast_half.h"
#include "ops/checks.h"

namespace halfpixel {
namespace {

class CastHalfAwayOp : public Op {
 public:
  explicit CastHalfAwayOp(const Attributes&) {}

  void Run(const std::vector<Tensor>& inputs, Context& context) const override {
    const Tensor& input = inputs[0];
    auto* output = context.AllocateOutput<uint16_t>(input.shape);
    CastHalfAway(input.As<float>(), ElementCount(input.shape), output, context);
  }
};

}  // namespace

OpDefinition DefineCastHalfAway() {
  return {"CastHalfAway", {{"X", ElementType::kFloat32}}, ElementType::kFloat16, Create<CastHalfAwayOp>};
}

}  // namespace halfpixel
