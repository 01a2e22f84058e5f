// Arithmetic in float64, in which Pillow and OpenCV work out their sizes and taps. TFLite lacks it.
#pragma once

#include "ops/op.h"

namespace halfpixel {

// It takes three operands, of which an operation may read fewer.
using Float64Operation = void (*)(const std::vector<Tensor>& operands, int64_t axis, Context& context);

// Throws OpError if there is none of that name.
Float64Operation FindFloat64Operation(const std::string& name);

}  // namespace halfpixel
