// Decodes PNG, JPEG, GIF, BMP and WebP files held in memory. Thread-safe, and writes to no stream.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "codecs/bytes.h"
#include "kernels/shape.h"

namespace halfpixel::codecs {

class DecodeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The bytes are no valid image, as opposed to one that the options or the limits rule out.
class DamagedFile : public DecodeError {
 public:
  using DecodeError::DecodeError;
};

enum Format : unsigned { kPng = 1, kJpeg = 2, kGif = 4, kBmp = 8, kWebp = 16 };

enum class Sample { kUint8, kUint16, kFloat32 };

enum class Frames {
  kSingle,    // HWC, and an animation is an error
  kFirst,     // HWC
  kAll,       // NHWC
  kByFormat,  // NHWC for GIF and WebP, HWC for the rest
};

// Each check throws DecodeError.
struct Limits {
  // Of a frame, as it is stored in the file.
  void CheckPixels(int64_t height, int64_t width) const;
  void CheckFrames(int64_t count) const;
  void CheckBytes(int64_t count) const;

  int64_t pixels = int64_t{1} << 28;
  int64_t frames = 10000;
  int64_t bytes = int64_t{1} << 32;
};

struct Window {
  int64_t top, left, height, width;
};

struct JpegOptions {
  bool accurate_dct = false;
  bool fancy_upsampling = true;
  int shrink = 1;
  bool recover_truncated = false;
  float min_fraction = 1;
  std::optional<Window> window;
};

struct DecodeOptions {
  unsigned formats = kPng | kJpeg | kGif | kBmp;
  int channels = 0;  // 1, 3, 4, or 0 for the file's own
  Sample sample = Sample::kUint8;
  Frames frames = Frames::kSingle;
  // Read a BMP as its header describes it. Otherwise only the size and the depth are read: the palette is
  // ignored, and the file must end with its last row.
  bool bmp_full_header = false;
  JpegOptions jpeg;
  Limits limits;
};

// Returns room for samples of the given shape, or throws.
using Allocate = std::function<void*(const Shape& shape)>;

// Calls `allocate` once, after the header has passed the limits. Throws DecodeError.
void Decode(Bytes file, const DecodeOptions& options, const Allocate& allocate);

// The height, width and number of stored components of a JPEG, from its header. Throws DecodeError.
std::array<int32_t, 3> ReadJpegShape(Bytes file);

// Drops the zeros that pad a BMP past its declared length. The other formats ignore them anyway.
Bytes WithoutPadding(Bytes file);

}  // namespace halfpixel::codecs
