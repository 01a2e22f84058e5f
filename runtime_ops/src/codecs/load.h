// Reads an image file as Pillow or OpenCV does. docs/decoding.md states their rules.
#pragma once

#include <memory>

#include "codecs/decode.h"
#include "kernels/stored_rows.h"

namespace halfpixel::codecs {

enum class Loader { kPillow, kOpenCv };

enum class Colors {
  kStored,  // whatever the loader makes of the file, unless asked to convert it
  kGray,
  kRgb,
  kBgr,
  kRgba,
  kBgra,
};

enum class Orienting {
  kIgnore,
  kApply,
  // Pillow forgives some damaged EXIF data only in the image that it opened, and not in a converted copy.
  kApplyToCopy,
};

struct LoadOptions {
  Loader loader = Loader::kPillow;
  // Pillow has no BGR, and OpenCV has alpha only as stored.
  Colors colors = Colors::kRgb;
  Orienting orienting = Orienting::kIgnore;
  Limits limits;
};

// The result is uint8 HWC. Calls `allocate` once, after the header has passed the limits. Throws DecodeError.
void Load(Bytes file, const LoadOptions& options, const Allocate& allocate);

// The same image, of which only the header is read yet. Null for a format that is decoded whole.
std::unique_ptr<RowReader> OpenRows(Bytes file, const LoadOptions& options);

}  // namespace halfpixel::codecs
