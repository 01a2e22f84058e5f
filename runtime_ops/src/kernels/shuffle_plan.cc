#include "kernels/shuffle_plan.h"

#include <algorithm>
#include <cstring>

namespace halfpixel {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "masks are written as little-endian integers");

// Writes the masks of one tap. A group's lanes past its own elements pick anything.
template <typename Lane>
void WriteMasks(const int32_t* elements, const int32_t* windows, const int32_t* targets, int64_t groups,
                int element_bytes, uint8_t* masks) {
  constexpr int kLanes = kShuffleBytes / sizeof(Lane);
  const uint64_t used = ~uint64_t{0} >> (64 - 8 * element_bytes);
  const auto pattern = static_cast<Lane>((0x0706050403020100 & used) | (0x8080808080808080 & ~used));
  const auto step = static_cast<Lane>(0x0101010101010101 & used);
  for (int64_t group = 0; group < groups; ++group) {
    const int32_t* wanted = elements + targets[group] / sizeof(Lane);
    Lane mask[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      mask[lane] = pattern + step * static_cast<Lane>((wanted[lane] - windows[group]) & (kShuffleBytes - 1));
    }
    std::memcpy(masks + group * kShuffleBytes, mask, sizeof mask);
  }
}

}  // namespace

template <int kTaps>
void ShufflePlan::Build(const int32_t* offsets, int64_t pixels, int channels, int element_bytes,
                        int lane_bytes, int64_t row_bytes) {
  const int lanes = kShuffleBytes / lane_bytes;
  const int64_t length = pixels * channels;
  // A pixel takes at most this many groups, and one more group makes their count even.
  const int64_t capacity = pixels * ((channels + lanes - 1) / lanes) + 1;
  int32_t* const targets = targets_.Reserve(capacity);
  int32_t *elements[kTaps], *windows[kTaps];
  for (int tap = 0; tap < kTaps; ++tap) {
    windows[tap] = sources_[tap].Reserve(capacity);
    int32_t* element = elements[tap] = element_offsets_[tap].Reserve(length + kShuffleBytes);
    for (int64_t x = 0; x < pixels; ++x) {
      for (int c = 0; c < channels; ++c) *element++ = (offsets[x * kTaps + tap] + c) * element_bytes;
    }
    std::fill_n(element, kShuffleBytes, 0);
  }

  bool dense = true, shared = true;
  int64_t groups = 0;
  for (int64_t next = 0; next < length || groups % 2 != 0; ++groups) {
    // A group takes elements while they fit in each tap's window. The one that evens the count takes the last
    // element again.
    const int64_t first = std::min(next, length - 1), end = std::min(first + lanes, length);
    int32_t low[kTaps], high[kTaps];
    for (int tap = 0; tap < kTaps; ++tap) low[tap] = high[tap] = elements[tap][first];
    for (next = first + 1; next < end; ++next) {
      bool fits = true;
      for (int tap = 0; tap < kTaps; ++tap) {
        fits &=
            elements[tap][next] - low[tap] < kShuffleBytes && high[tap] - elements[tap][next] < kShuffleBytes;
      }
      if (!fits) break;
      for (int tap = 0; tap < kTaps; ++tap) {
        low[tap] = std::min(low[tap], elements[tap][next]);
        high[tap] = std::max(high[tap], elements[tap][next]);
      }
    }
    targets[groups] = first * lane_bytes;
    for (int tap = 0; tap < kTaps; ++tap)
      windows[tap][groups] = std::min<int64_t>(low[tap], row_bytes - kShuffleBytes);
    dense &= next == end;
    shared &= low[kTaps - 1] >= low[0] && high[kTaps - 1] - low[0] < kShuffleBytes;
  }

  shuffles_ = {groups, dense, shared, targets, {}, {}};
  const auto write_masks = lane_bytes == 1   ? WriteMasks<uint8_t>
                           : lane_bytes == 2 ? WriteMasks<uint16_t>
                           : lane_bytes == 4 ? WriteMasks<uint32_t>
                                             : WriteMasks<uint64_t>;
  for (int tap = 0; tap < kTaps; ++tap) {
    shuffles_.sources[tap] = windows[shared ? 0 : tap];
    shuffles_.masks[tap] = masks_[tap].Reserve(groups * kShuffleBytes);
    write_masks(elements[tap], shuffles_.sources[tap], targets, groups, element_bytes, masks_[tap].data());
  }
}

template void ShufflePlan::Build<1>(const int32_t*, int64_t, int, int, int, int64_t);
template void ShufflePlan::Build<2>(const int32_t*, int64_t, int, int, int, int64_t);

}  // namespace halfpixel
