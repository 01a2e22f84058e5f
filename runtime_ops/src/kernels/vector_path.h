// Which build of the vector code runs. All of them give the same bits.
#pragma once

#include <string>
#include <vector>

namespace halfpixel {

// The names of those that the processor has, narrowest first. The baseline is SSE2 on x86-64, and NEON on
// Arm.
std::vector<std::string> VectorPaths();

// The widest, or the one that the environment variable HALFPIXEL_VECTOR_PATH names when it is first read.
// Throws std::invalid_argument if that one is unknown or unavailable.
const char* ActiveVectorPath();

// For the programs that compare paths. No op may be running, or be run again afterwards.
void UseVectorPath(const std::string& name);

}  // namespace halfpixel
