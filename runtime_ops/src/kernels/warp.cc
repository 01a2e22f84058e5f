#include "kernels/warp.h"

#include <cmath>
#include <vector>

#include "kernels/row_kernels.h"
#include "kernels/scratch.h"

namespace halfpixel {
namespace {

// -1 is the fill value.
int64_t Folded(int64_t pixel, int64_t size, WarpEdge edge) {
  if (pixel >= 0 && pixel < size) return pixel;
  if (edge == WarpEdge::kFill) return -1;
  if (edge == WarpEdge::kClamp) return pixel < 0 ? 0 : size - 1;
  const int64_t repeat = edge == WarpEdge::kSymmetric;
  const int64_t period = std::max<int64_t>(2 * (size - 1 + repeat), 1);
  const int64_t turned = (pixel < 0 ? -pixel - repeat : pixel) % period;
  return turned < size ? turned : period - turned - repeat;
}

float CubicWeight(float distance) {
  const float x = std::abs(distance);
  if (x < 1) return (x * 1.25f - 2.25f) * x * x + 1;
  return x < 2 ? ((x * -0.75f + 3.75f) * x - 6) * x + 3 : 0;
}

// One output's taps along one axis.
template <int kTaps>
struct WarpTaps {
  void Place(float position, int64_t size, int64_t stride, WarpEdge edge) {
    constexpr float kFar = kFarthestPosition;
    position = position >= -kFar ? std::min(position, kFar) : -kFar;
    // The baseline instructions have no floor, and a call of the library's costs more than the blend.
    int64_t below = static_cast<int64_t>(position);
    below -= position < static_cast<float>(below);
    const float fraction = position - static_cast<float>(below);
    if constexpr (kTaps == 1) {
      // Just under zero the fraction is rounded, so the position itself is compared.
      const float tie = static_cast<float>(below) + 0.5f;
      below += fraction > 0 && (position > tie || (position == tie && below % 2 != 0));
    } else if constexpr (kTaps == 2) {
      weights[0] = static_cast<float>(below + 1) - position;
      weights[1] = fraction;
    } else {
      --below;
      for (int tap = 0; tap < kTaps; ++tap)
        weights[tap] = CubicWeight(fraction - static_cast<float>(tap - 1));
    }
    for (int tap = 0; tap < kTaps; ++tap) offsets[tap] = Folded(below + tap, size, edge) * stride;
  }

  template <typename Read>
  float Sum(Read&& read) const {
    if constexpr (kTaps == 1) return read(offsets[0]);
    float sum = read(offsets[0]) * weights[0];
    for (int tap = 1; tap < kTaps; ++tap) sum += read(offsets[tap]) * weights[tap];
    return sum;
  }

  int64_t offsets[kTaps];  // Negative for the fill value.
  float weights[kTaps];
};

template <int kTaps>
void WarpRows(const Images& input, int64_t planes, WarpPositions positions, WarpEdge edge, float fill_value,
              float* output, RowQueue& queue) {
  std::vector<WarpTaps<kTaps>> rows(positions.width), columns(positions.width);
  queue.ForEachRow(positions.height, [&](int64_t batch, int64_t y) {
    const int64_t first = (batch % positions.count * positions.height + y) * positions.width;
    for (int64_t x = 0; x < positions.width; ++x) {
      rows[x].Place(positions.rows[first + x], input.height, input.RowLength(), edge);
      columns[x].Place(positions.columns[first + x], input.width, input.channels, edge);
    }
    for (int64_t image = batch * planes; image < (batch + 1) * planes; ++image) {
      const auto* pixels = reinterpret_cast<const float*>(input.Row(image, 0));
      float* target = output + (image * positions.height + y) * positions.width * input.channels;
      for (int64_t x = 0; x < positions.width; ++x) {
        for (int64_t channel = 0; channel < input.channels; ++channel) {
          *target++ = rows[x].Sum([&](int64_t row) {
            return columns[x].Sum([&](int64_t column) {
              return (row | column) < 0 ? fill_value : pixels[row + column + channel];
            });
          });
        }
      }
    }
  });
}

}  // namespace

void Warp(const Images& input, int64_t planes, WarpPositions positions, WarpMethod method, WarpEdge edge,
          float fill_value, float* output, ThreadPool& pool) {
  Images floats = input;
  Scratch<float> converted;
  if (input.type != ElementType::kFloat32) {
    const int64_t length = input.count * input.height * input.RowLength();
    ActiveRowKernels().to_float(input.data, input.type, {}, length, converted.Reserve(length));
    floats.data = converted.data(), floats.type = ElementType::kFloat32;
  }
  const auto warp = method == WarpMethod::kNearest    ? WarpRows<1>
                    : method == WarpMethod::kBilinear ? WarpRows<2>
                                                      : WarpRows<4>;
  const int64_t taps = static_cast<int64_t>(method) * static_cast<int64_t>(method);
  const int64_t row_cost = positions.width * (planes * input.channels + 8) * (taps + 1) * sizeof(float);
  ShareRows(pool, input.count / planes * positions.height, row_cost,
            [&](RowQueue& queue) { warp(floats, planes, positions, edge, fill_value, output, queue); });
}

}  // namespace halfpixel
