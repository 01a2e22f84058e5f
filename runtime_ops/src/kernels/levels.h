// Sets a uint8 image into a frame, and replaces each value by its entry in a table, in one pass.
#pragma once

#include <vector>

#include "kernels/parallel.h"

namespace halfpixel {

// A channel's table has an entry for each of the 256 values, and then the one that fills the frame.
constexpr int64_t kLevelCount = 257;

// A dense batch of images, in either layout.
struct Batch {
  int64_t count, height, width, channels;
  bool channels_first;

  int64_t PixelStep() const { return channels_first ? 1 : channels; }
  int64_t RowStart(int64_t image, int64_t channel, int64_t y) const {
    return channels_first ? ((image * channels + channel) * height + y) * width
                          : (image * height + y) * width * channels + channel;
  }
};

struct Framing {
  Batch source, target;
  // Where the source lies in the target, which holds it whole.
  int64_t top, left;
  // For each channel of the target, that of the source.
  std::vector<int32_t> picks;
};

// `levels` is [target channels, kLevelCount], with entries of 1, 2, 4 or 8 bytes.
void LookUpLevels(const uint8_t* pixels, const Framing& framing, const void* levels, size_t entry_size,
                  void* output, ThreadPool& pool);

}  // namespace halfpixel
