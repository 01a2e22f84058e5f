// float32 to float16, with ties away from zero.
#pragma once

#include "kernels/parallel.h"

namespace halfpixel {

void CastHalfAway(const float* input, int64_t count, uint16_t* output, ThreadPool& pool);

}  // namespace halfpixel
