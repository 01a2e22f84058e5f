#include "kernels/shuffle_plan.h"

#include <algorithm>
#include <cstring>

namespace halfpixel {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "masks are written as little-endian integers");

// Writes the mask that moves the elements at `offsets` to consecutive lanes. Lanes past `count` repeat the
// last.
template <typename Lane>
void WriteMask(const int32_t* offsets, int stride, int count, int32_t window, int element_bytes,
               uint8_t* mask) {
  const uint64_t used = ~uint64_t{0} >> (64 - 8 * element_bytes);
  const uint64_t pattern = (0x0706050403020100 & used) | (0x8080808080808080 & ~used);
  const uint64_t step = 0x0101010101010101 & used;
  for (int lane = 0; lane < kShuffleBytes / static_cast<int>(sizeof(Lane)); ++lane) {
    const auto bytes =
        static_cast<Lane>(pattern + step * (offsets[std::min(lane, count - 1) * stride] - window));
    std::memcpy(mask + lane * sizeof(Lane), &bytes, sizeof(Lane));
  }
}

}  // namespace

template <int kTaps>
void ShufflePlan::Build(const int32_t* offsets, int64_t pixels, int channels, int element_bytes,
                        int lane_bytes, int64_t row_bytes) {
  const int64_t length = pixels * channels;
  int32_t* const elements = element_offsets_.Reserve(length * kTaps);
  for (int64_t x = 0, i = 0; x < pixels; ++x) {
    for (int c = 0; c < channels; ++c) {
      for (int tap = 0; tap < kTaps; ++tap) elements[i++] = (offsets[x * kTaps + tap] + c) * element_bytes;
    }
  }

  // A pixel takes at most this many groups, and one more group makes their count even.
  const int lanes = kShuffleBytes / lane_bytes;
  const int64_t capacity = pixels * ((channels + lanes - 1) / lanes) + 1;
  int32_t* const targets = targets_.Reserve(capacity);
  shuffles_.targets = targets;
  for (int tap = 0; tap < kTaps; ++tap) {
    shuffles_.sources[tap] = sources_[tap].Reserve(capacity);
    shuffles_.masks[tap] = masks_[tap].Reserve(capacity * kShuffleBytes);
  }
  const auto write_mask = lane_bytes == 1   ? WriteMask<uint8_t>
                          : lane_bytes == 2 ? WriteMask<uint16_t>
                          : lane_bytes == 4 ? WriteMask<uint32_t>
                                            : WriteMask<uint64_t>;

  int64_t group = 0;
  for (int64_t next = 0; next < length || group % 2 != 0; ++group) {
    // The group that evens the count picks the last element again.
    const int64_t first = std::min(next, length - 1);
    const int32_t* const wanted = elements + first * kTaps;
    const int most = std::min<int64_t>(lanes, length - first);
    int32_t low[kTaps], high[kTaps];
    for (int tap = 0; tap < kTaps; ++tap) low[tap] = high[tap] = wanted[tap];
    int count = 1;
    for (; count < most; ++count) {
      const int32_t* const element = wanted + count * kTaps;
      bool fits = true;
      for (int tap = 0; tap < kTaps; ++tap) {
        fits &= std::max(high[tap], element[tap]) - std::min(low[tap], element[tap]) < kShuffleBytes;
      }
      if (!fits) break;
      for (int tap = 0; tap < kTaps; ++tap) {
        low[tap] = std::min(low[tap], element[tap]);
        high[tap] = std::max(high[tap], element[tap]);
      }
    }
    targets[group] = first * lane_bytes;
    for (int tap = 0; tap < kTaps; ++tap) {
      const int32_t window = std::min<int64_t>(low[tap], row_bytes - kShuffleBytes);
      sources_[tap].data()[group] = window;
      write_mask(wanted + tap, kTaps, count, window, element_bytes,
                 masks_[tap].data() + group * kShuffleBytes);
    }
    next = first + count;
  }
  shuffles_.groups = group;
}

template void ShufflePlan::Build<1>(const int32_t*, int64_t, int, int, int, int64_t);
template void ShufflePlan::Build<2>(const int32_t*, int64_t, int, int, int, int64_t);

}  // namespace halfpixel
