#include "codecs/png_gray.h"

#include <algorithm>
#include <cmath>

namespace halfpixel::codecs {
namespace {

// 0.299, 0.587 and the rest, in 15 bits.
constexpr uint32_t kRed = 9797, kGreen = 19234, kBlue = 3737, kHalf = 1 << 14;
// Of a 16-bit sample that ends as 8 bits.
constexpr int kBitsBeforeNarrowing = 11;

double Rounded(double value) { return std::floor(value + 0.5); }

double Inverse(double gamma) { return Rounded(kPngUnit * kPngUnit / gamma); }

uint32_t Power(double fraction, double gamma, uint32_t white) {
  return Rounded(white * std::pow(fraction, gamma * 1e-5));
}

// From 0..last to 0..white.
std::vector<uint16_t> Curve(uint32_t last, uint32_t white, double gamma) {
  std::vector<uint16_t> table(last + 1);
  for (uint32_t i = 0; i <= last; ++i) {
    const double fraction = white == 255 ? i / 255.0 : i * (1.0 / last);
    table[i] = IsLinear(gamma) ? (i * white + (last + 1) / 2) / last : Power(fraction, gamma, white);
  }
  return table;
}

// From 0..last to the nearest of the 256 levels whose two bytes are equal.
std::vector<uint16_t> Levels(uint32_t last, double gamma) {
  std::vector<uint16_t> table;
  for (uint32_t level = 0; level < 65535; level += 257) {
    const size_t end = (Power((level + 128) / 65535.0, gamma, 65535) * last + 32768) / 65535 + 1;
    table.resize(std::max(end, table.size()), level);
  }
  table.resize(last + 1, 65535);
  return table;
}

}  // namespace

GrayMixer::GrayMixer(const PngColorSpace& space, int input_bits, int output_bits)
    : input_bits_(input_bits), output_bits_(output_bits) {
  const double inverse = Inverse(space.gamma);
  if (IsLinear(space.gamma) && IsLinear(inverse)) return;
  const bool narrows = output_bits < input_bits;
  dropped_bits_ =
      input_bits - std::clamp(space.significant_bits, 8, narrows ? kBitsBeforeNarrowing : input_bits);
  const uint32_t white = (1 << input_bits) - 1, last = white >> dropped_bits_;
  to_linear_ = Curve(last, white, inverse);
  from_linear_ = Curve(last, white, Inverse(inverse));
  // There and back is not quite 1, since the inverse is rounded.
  neutral_ = narrows ? Levels(last, Rounded(space.gamma * 1e-5 * inverse)) : Curve(last, white, kPngUnit);
}

template <int kBits, typename Out>
void GrayMixer::MixAs(const uint8_t* in, size_t width, int channels, Out* out, size_t step) const {
  const auto mix_with = [&](auto gray) {
    for (size_t x = 0; x < width; ++x, in += channels * kBits / 8) {
      const auto sample = [&](int c) -> uint32_t { return kBits == 8 ? in[c] : BigEndian16(in + 2 * c); };
      out[x * step] = gray(sample(0), sample(1), sample(2)) >> (kBits - 8 * sizeof(Out));
    }
  };
  if (neutral_.empty()) {
    return mix_with([](uint32_t r, uint32_t g, uint32_t b) {
      return (kRed * r + kGreen * g + kBlue * b + (kBits == 16 ? kHalf : 0)) >> 15;
    });
  }
  mix_with([to = to_linear_.data(), from = from_linear_.data(), neutral = neutral_.data(),
            drop = dropped_bits_](uint32_t r, uint32_t g, uint32_t b) {
    if (r == g && r == b) return neutral[r >> drop];
    return from[(kRed * to[r >> drop] + kGreen * to[g >> drop] + kBlue * to[b >> drop] + kHalf) >> 15 >>
                drop];
  });
}

void GrayMixer::Mix(const uint8_t* in, size_t width, int channels, uint8_t* out, size_t step) const {
  if (input_bits_ == 8) return MixAs<8>(in, width, channels, out, step);
  if (output_bits_ == 8) return MixAs<16>(in, width, channels, out, step);
  MixAs<16>(in, width, channels, reinterpret_cast<uint16_t*>(out), step);
}

}  // namespace halfpixel::codecs
