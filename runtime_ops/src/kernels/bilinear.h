// Bilinear resize from tables, in a given order of arithmetic.
#pragma once

#include "kernels/bilinear_rows.h"
#include "kernels/parallel.h"

namespace halfpixel {

void ResizeBilinear(const Images& input, LinearAxis rows, LinearAxis columns, BilinearOptions options,
                    void* output, ThreadPool& pool);

}  // namespace halfpixel
