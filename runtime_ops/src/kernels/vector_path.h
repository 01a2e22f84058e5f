// Which build of the vector code runs. All of them give the same bits.
#pragma once

namespace halfpixel {

// The baseline is SSE2 on x86-64, and NEON on Arm.
enum class VectorPath { kBaseline, kAvx2, kAvx512 };

// The widest path that the processor has, or the one that the environment variable HALFPIXEL_VECTOR_PATH
// names when it is first read. Throws std::invalid_argument if that one is unknown or unavailable.
VectorPath ActiveVectorPath();

}  // namespace halfpixel
