#include "codecs/png_filters.h"

#include <cstring>

namespace halfpixel::codecs {
namespace {

enum Filter { kNone, kSub, kUp, kAverage, kPaeth };

// One pixel, a channel a lane. Each pixel waits for the one on its left, so wider vectors would not help.
using Pixel = int16_t __attribute__((vector_size(16)));
using Octets = uint8_t __attribute__((vector_size(8)));

template <size_t kBytes>
Pixel Load(const uint8_t* from) {
  Octets octets{};
  std::memcpy(&octets, from, kBytes);
  return __builtin_convertvector(octets, Pixel);
}

template <size_t kBytes>
void Store(Pixel pixel, uint8_t* to) {
  const Octets octets = __builtin_convertvector(pixel, Octets);
  std::memcpy(to, &octets, kBytes);
}

// Whichever neighbour is closest to left + above - corner, by two comparisons in place of three distances.
Pixel Paeth(Pixel left, Pixel above, Pixel corner) {
  const Pixel threshold = (corner * 3 - above) - left;
  const Pixel low = left < above ? left : above;
  const Pixel high = left < above ? above : left;
  return threshold > low ? (high > threshold ? corner : low) : high;
}

template <size_t kChannels, typename Predict>
void AddPrediction(const uint8_t* in, const uint8_t* above, size_t size, uint8_t* out, Predict predict) {
  Pixel left{}, corner{};
  const auto next = [&](Pixel delta, Pixel up) {
    left = (delta + predict(left, up, corner)) & 255;
    corner = up;
    return left;
  };
  size_t i = 0;
  // Whole vectors move faster. The next pixel overwrites the spare lanes.
  for (; i + 8 <= size; i += kChannels) Store<8>(next(Load<8>(in + i), Load<8>(above + i)), out + i);
  for (; i < size; i += kChannels) {
    Store<kChannels>(next(Load<kChannels>(in + i), Load<kChannels>(above + i)), out + i);
  }
}

template <size_t kChannels>
bool UnfilterPixels(int filter, const uint8_t* in, const uint8_t* above, size_t size, uint8_t* out) {
  switch (filter) {
    case kNone:
      std::memcpy(out, in, size);
      return true;
    case kSub:
      AddPrediction<kChannels>(in, above, size, out, [](Pixel left, Pixel, Pixel) { return left; });
      return true;
    case kUp:
      for (size_t i = 0; i < size; ++i) out[i] = in[i] + above[i];
      return true;
    case kAverage:
      AddPrediction<kChannels>(in, above, size, out,
                               [](Pixel left, Pixel up, Pixel) { return (left + up) >> 1; });
      return true;
    case kPaeth:
      AddPrediction<kChannels>(in, above, size, out,
                               [](Pixel a, Pixel b, Pixel c) { return Paeth(a, b, c); });
      return true;
    default:
      return false;
  }
}

}  // namespace

bool Unfilter(int filter, int channels, const uint8_t* in, const uint8_t* above, size_t size, uint8_t* out) {
  constexpr decltype(&UnfilterPixels<1>) kByChannels[] = {UnfilterPixels<1>, UnfilterPixels<2>,
                                                          UnfilterPixels<3>, UnfilterPixels<4>};
  return kByChannels[channels - 1](filter, in, above, size, out);
}

}  // namespace halfpixel::codecs
