// Raw copies of chosen pixels.
#pragma once

#include "kernels/row_kernels.h"
#include "kernels/vector/simd.h"

namespace halfpixel {
namespace {

void Shuffle(const std::byte* input, const Shuffles& shuffles, std::byte* output) {
  using Bytes = Vector<uint8_t, kShuffleBytes>;
  const Shuffles plan = shuffles;  // A copy, which the stores cannot alias.
#pragma GCC unroll 2
  for (int64_t group = 0; group < plan.groups; ++group) {
    const Bytes mask = Load<Bytes>(plan.masks[0] + group * kShuffleBytes);
    Store(output + plan.targets[group], ShuffleBytes(Load<Bytes>(input + plan.sources[0][group]), mask));
  }
}

template <int kBytes>
void CopyPixelsBy(const std::byte* input, const int32_t* indices, int64_t pixels, int64_t pixel_bytes,
                  std::byte* output) {
  using Bytes = Vector<uint8_t, kBytes>;
  const int64_t last = pixel_bytes - kBytes;
  for (int64_t x = 0; x < pixels; ++x, output += pixel_bytes) {
    const std::byte* pixel = input + indices[x] * pixel_bytes;
    for (int64_t i = 0; i < last; i += kBytes) Store(output + i, Load<Bytes>(pixel + i));
    Store(output + last, Load<Bytes>(pixel + last));
  }
}

void CopyPixels(const std::byte* input, const int32_t* indices, int64_t pixels, int64_t pixel_bytes,
                std::byte* output) {
  constexpr int kRegisterBytes = kLanes * sizeof(float);
  const auto copy =
      pixel_bytes >= kRegisterBytes ? CopyPixelsBy<kRegisterBytes> : CopyPixelsBy<kShuffleBytes>;
  copy(input, indices, pixels, pixel_bytes, output);
}

}  // namespace
}  // namespace halfpixel
