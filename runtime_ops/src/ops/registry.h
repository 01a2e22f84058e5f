// Every op of the library.
#pragma once

#include <vector>

#include "ops/op.h"

namespace halfpixel {

constexpr char kOpDomain[] = "ai.halfpixel";

const std::vector<OpDefinition>& AllOps();

// Null if there is no such op.
const OpDefinition* FindOp(const std::string& name);

}  // namespace halfpixel
