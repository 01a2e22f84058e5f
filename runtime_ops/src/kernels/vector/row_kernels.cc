// One vector path's table of loops. The build sets its name, its lanes and its instruction set.
#include "kernels/vector/bilinear_rows.h"
#include "kernels/vector/byte_rows.h"
#include "kernels/vector/nearest_rows.h"
#include "kernels/vector/separable_rows.h"

namespace halfpixel {

extern const RowKernels HALFPIXEL_KERNELS;
const RowKernels HALFPIXEL_KERNELS = {
    ToFloat,
    Quantize,
    Copy,
    Shuffle,
    CopyPixels,
    // In the order of Arithmetic.
    {kBilinear<Lerp>, kBilinear<Blend>, kBilinear<Corners>, kBilinear<FusedCorners>, kBilinear<FixedPoint>,
     kBilinear<FixedPoint32>},
    SumRows,
    SumColumns,
    Interleave,
    Deinterleave,
    // In the order of ByteArithmetic.
    {kBytes<ByteArithmetic::kStored, ByteArithmetic::kStored>, kBytes<ByteArithmetic::kWide>,
     kBytes<ByteArithmetic::kTruncated>, kBytes<ByteArithmetic::kFloat, ByteArithmetic::kFloat>,
     kBytes<ByteArithmetic::kMeanFixedPoint>, kBytes<ByteArithmetic::kMeanFloat>},
    InterleaveBytes,
    DeinterleaveBytes,
};

}  // namespace halfpixel
