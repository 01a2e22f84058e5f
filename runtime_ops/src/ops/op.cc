#include "ops/op.h"

#include "ops/checks.h"

namespace halfpixel {

void* Context::AllocateChecked(const Shape& shape) {
  CheckElementLimit("an output", shape);
  return Allocate(shape);
}

Node::Node(const OpDefinition& definition, const Attributes& attributes)
    : definition_(definition), op_(definition.create(attributes)) {}

void Node::Run(std::vector<Tensor> inputs, Context& context) const {
  if (inputs.size() != definition_.inputs.size()) {
    Fail("expected ", definition_.inputs.size(), " inputs, got ", inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [name, type, takes_string] = definition_.inputs[i];
    inputs[i].name = name;
    if (type != ElementType::kAny) {
      CheckType(inputs[i], {type});
    } else if (ElementSize(inputs[i].type) == 0 &&
               !(takes_string && inputs[i].type == ElementType::kString)) {
      Fail(name, " must hold numbers or booleans, not ", ElementName(inputs[i].type));
    }
  }
  op_->Run(inputs, context);
}

}  // namespace halfpixel
