#include "codecs/png_color_space.h"

#include <algorithm>
#include <cmath>

#include "codecs/png_profile.h"

namespace halfpixel::codecs {
namespace {

struct Point {
  double x, y;
};

// White, red, green and blue.
using Chromaticities = std::array<Point, 4>;

constexpr double kSrgbGamma = 45455, kMinGamma = 16, kMaxGamma = 625'000'000;
constexpr Chromaticities kSrgbPoints = {{{31270, 32900}, {64000, 33000}, {30000, 60000}, {15000, 6000}}};
constexpr int kIntents = 4;
// A shorter iCCP chunk is passed over, whatever it holds.
constexpr size_t kMinProfileChunk = 92;

// a * b / c as a 32-bit integer, or else NaN, which fails every later comparison.
double Scaled(double a, double b, double c) {
  const double rounded = c == 0 ? NAN : std::floor(a * b / c + 0.5);
  return rounded >= INT32_MIN && rounded <= INT32_MAX ? rounded : NAN;
}

bool AreClose(const Chromaticities& a, const Chromaticities& b, double tolerance) {
  return std::equal(a.begin(), a.end(), b.begin(), [&](Point p, Point q) {
    return std::abs(p.x - q.x) <= tolerance && std::abs(p.y - q.y) <= tolerance;
  });
}

// White must be a mix of the primaries, and all four must survive a trip to XYZ and back in fixed point.
bool AreSound(const Chromaticities& points) {
  const Point white = points[0], red = points[1], green = points[2], blue = points[3];
  if (white.y < 5 ||
      std::any_of(points.begin(), points.end(), [](Point p) { return p.x + p.y > kPngUnit; })) {
    return false;
  }
  // Proportional to the triangle with blue as its third corner. A seventh of it fits 32 bits.
  const auto area = [&](Point p, Point q) {
    return Scaled(p.x - blue.x, q.y - blue.y, 7) - Scaled(p.y - blue.y, q.x - blue.x, 7);
  };
  const auto inverse = [](double value) { return Scaled(kPngUnit, kPngUnit, value); };
  const double red_divisor = Scaled(white.y, area(green, red), area(green, white));
  const double green_divisor = Scaled(white.y, area(green, red), area(white, red));
  const double blue_factor = inverse(white.y) - inverse(red_divisor) - inverse(green_divisor);
  if (!(red_divisor > white.y && green_divisor > white.y && blue_factor > 0)) return false;

  const double ratios[3][2] = {{kPngUnit, red_divisor}, {kPngUnit, green_divisor}, {blue_factor, kPngUnit}};
  double xyz[4][3] = {};
  for (int color = 1; color < 4; ++color) {
    const double shares[] = {points[color].x, points[color].y, kPngUnit - points[color].x - points[color].y};
    for (int i = 0; i < 3; ++i) {
      xyz[color][i] = Scaled(shares[i], ratios[color - 1][0], ratios[color - 1][1]);
      xyz[0][i] += xyz[color][i];
    }
  }
  Chromaticities back;
  std::transform(std::begin(xyz), std::end(xyz), back.begin(), [](const double* v) {
    return Point{Scaled(v[0], kPngUnit, v[0] + v[1] + v[2]), Scaled(v[1], kPngUnit, v[0] + v[1] + v[2])};
  });
  return AreClose(points, back, 5);
}

// Each method returns false at a contradiction. The gamma found until then stands, and no later one counts.
class GammaReader {
 public:
  bool Take(const PngChunk& chunk) {
    const auto is = [&](std::string_view type, size_t size) {
      return chunk.type == type && chunk.content.size == size && chunk.IsIntact();
    };
    const uint8_t* data = chunk.content.data;
    if (is("gAMA", 4)) return TakeGamma(BigEndian32(data));
    if (is("cHRM", 32)) return TakeChromaticities(data);
    if (is("sRGB", 1)) return data[0] < kIntents && TakeSrgb();
    // This one's checksum does not matter.
    if (chunk.type == "iCCP") return TakeProfile(chunk.content);
    return true;
  }

  double gamma = kPngUnit;

 private:
  bool TakeGamma(double value) {
    if (saw_gamma_ || value < kMinGamma || value > kMaxGamma) return false;
    if (saw_srgb_ && !IsLinear(Scaled(kSrgbGamma, kPngUnit, value))) return true;
    gamma = value;
    return saw_gamma_ = true;
  }

  bool TakeChromaticities(const uint8_t* data) {
    Chromaticities points;
    for (Point& point : points) {
      point = {double(BigEndian32(data)), double(BigEndian32(data + 4))};
      if (std::max(point.x, point.y) > INT32_MAX) return true;
      data += 8;
    }
    if (saw_chromaticities_) return false;
    saw_chromaticities_ = true;
    return AreSound(points) && (!saw_srgb_ || AreClose(points, kSrgbPoints, 100));
  }

  bool TakeSrgb() {
    if (saw_srgb_) return false;
    gamma = kSrgbGamma;
    return saw_srgb_ = true;
  }

  bool TakeProfile(Bytes content) {
    if (saw_srgb_) return false;
    if (content.size < kMinProfileChunk) return true;
    const Profile profile = ClassifyProfile(content);
    return profile == Profile::kSrgb ? TakeSrgb() : profile == Profile::kOther;
  }

  bool saw_gamma_ = false, saw_chromaticities_ = false, saw_srgb_ = false;
};

int SignificantBits(const PngFile& file) {
  for (const PngChunk& chunk : file.preamble) {
    const auto [bits, size] = chunk.content;
    if (chunk.type == "sBIT" && size == 3u + file.has_alpha() && chunk.IsIntact() &&
        std::all_of(bits, bits + size, [](int count) { return count >= 1 && count <= 16; })) {
      return *std::max_element(bits, bits + 3);
    }
  }
  return 16;
}

}  // namespace

PngColorSpace ReadNewerColorSpace(const PngFile& file) {
  std::optional<double> gamma;
  for (const PngChunk& chunk : file.preamble) {
    const auto [data, size] = chunk.content;
    if (chunk.type == "sRGB" && size == 1 && data[0] < kIntents && chunk.IsIntact()) {
      return {kSrgbGamma, SignificantBits(file)};
    }
    if (!gamma && chunk.type == "gAMA" && size == 4 && BigEndian32(data) <= INT32_MAX && chunk.IsIntact()) {
      gamma = BigEndian32(data);
    }
  }
  if (gamma > 0 && (gamma < kMinGamma || gamma > kMaxGamma)) DamagedPng("gAMA: it is out of range");
  return {gamma > 0 ? *gamma : kPngUnit, SignificantBits(file)};
}

PngColorSpace ReadColorSpace(const PngFile& file) {
  GammaReader reader;
  for (const PngChunk& chunk : file.preamble) {
    if (!reader.Take(chunk)) break;
  }
  return {reader.gamma, SignificantBits(file)};
}

}  // namespace halfpixel::codecs
