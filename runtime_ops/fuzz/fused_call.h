// Turns an arbitrary call of a resize into one of a fused op.
#pragma once

#include "choices.h"
#include "ops/op.h"

namespace halfpixel::fuzz {

// Null for an op that is no fused one of pixels.
const OpDefinition* ChooseFusedResize(const OpDefinition& definition, Choices& choices);

// Changes `output_type` to that of the levels. Aborts if the image gives another result when it is streamed.
void RunFusedCall(const OpDefinition& fused, const OpDefinition& resize, const std::vector<Tensor>& inputs,
                  const Attributes& attributes, Choices& choices, Context& context, ElementType& output_type);

}  // namespace halfpixel::fuzz
