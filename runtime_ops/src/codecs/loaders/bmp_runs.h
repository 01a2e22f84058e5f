// Run-length BMPs. The loaders disagree on runs that pass a row's end, on jumps, and on where the data ends.
#pragma once

#include "codecs/bmp.h"

namespace halfpixel::codecs {

// Each writes one palette index a pixel, from the top. Pixels that are jumped over get index 0.
void ExpandPillowRuns(Bytes file, const Bitmap& bitmap, uint8_t* out);
void ExpandOpenCvRuns(Bytes file, const Bitmap& bitmap, uint8_t* out);

}  // namespace halfpixel::codecs
