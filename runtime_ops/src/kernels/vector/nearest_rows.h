// Raw copies of chosen pixels.
#pragma once

#include "kernels/row_kernels.h"
#include "kernels/vector/simd.h"

namespace halfpixel {
namespace {

void Copy(const void* input, int64_t bytes, bool stream, void* output) {
  const auto* source = static_cast<const std::byte*>(input);
  auto* target = static_cast<std::byte*>(output);
  int64_t done = 0;
  if (stream) {
    done = AtMost(bytes, ElementsBeforeLine(target));
    if (done != 0) __builtin_memcpy(target, source, done);
    for (const int64_t end = bytes - (bytes - done) % kCacheLine; done < end;
         done += sizeof(Floats<kLanes>)) {
      Stream(target + done, Load<Floats<kLanes>>(source + done));
    }
  }
  if (done != bytes) __builtin_memcpy(target + done, source + done, bytes - done);
}

void Shuffle(const std::byte* input, const Shuffles& shuffles, std::byte* output) {
  using Bytes = Vector<uint8_t, kShuffleBytes>;
  const Shuffles plan = shuffles;  // A copy, which the stores cannot alias.
#pragma GCC unroll 2
  for (int64_t group = 0; group < plan.groups; ++group) {
    const std::byte* window = input + plan.sources[0][group];
    const Bytes mask = Load<Bytes>(plan.masks[0] + group * kShuffleBytes);
    Store(output + plan.targets[group], ShuffleBytes(Load<Bytes>(window), mask));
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
                bool stream, std::byte* output) {
  constexpr int kRegisterBytes = kLanes * sizeof(float);
  if (stream && pixel_bytes % kCacheLine == 0 && ElementsBeforeLine(output) == 0) {
    for (int64_t x = 0; x < pixels; ++x) {
      Copy(input + indices[x] * pixel_bytes, pixel_bytes, true, output + x * pixel_bytes);
    }
  } else if (pixel_bytes >= kRegisterBytes) {
    CopyPixelsBy<kRegisterBytes>(input, indices, pixels, pixel_bytes, output);
  } else {
    CopyPixelsBy<kShuffleBytes>(input, indices, pixels, pixel_bytes, output);
  }
}

}  // namespace
}  // namespace halfpixel
