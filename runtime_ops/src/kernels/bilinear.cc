#include "kernels/bilinear.h"

#include <algorithm>
#include <vector>

namespace halfpixel {
namespace {

// Strips of columns take turns, this many rows at a time.
constexpr int64_t kTileRows = 16;

bool Extrapolates(LinearAxis axis) {
  for (int64_t i = 0; i < axis.size; ++i) {
    const bool between = axis.fractions[i] >= 0 && axis.fractions[i] <= 1;
    if (!between && axis.indices[2 * i] != axis.indices[2 * i + 1]) return true;
  }
  return false;
}

bool ReadsBorder(LinearAxis axis, int64_t input_size) {
  return std::any_of(axis.indices, axis.indices + 2 * axis.size,
                     [=](int32_t index) { return index < 0 || index >= input_size; });
}

}  // namespace

void ResizeBilinear(const Images& input, LinearAxis rows, LinearAxis columns, BilinearOptions options,
                    void* output, ThreadPool& pool) {
  if (options.arithmetic == Arithmetic::kFixedPoint && ElementSize(input.type) == 1 && !Extrapolates(rows) &&
      !Extrapolates(columns)) {
    options.arithmetic = Arithmetic::kFixedPoint32;
  }
  if (options.border_value && !ReadsBorder(rows, input.height) && !ReadsBorder(columns, input.width)) {
    options.border_value.reset();
  }

  const int64_t pixel_bytes = options.quantizer ? input.PixelBytes() : input.channels * sizeof(float);
  const int64_t row_bytes = columns.size * pixel_bytes, row_count = input.count * rows.size;
  const float row_step = static_cast<float>(input.height) / rows.size;
  const int64_t strip_width = BilinearRows::StripWidth(input, options, row_step);
  const int64_t row_cost =
      2 * (columns.size * input.channels * sizeof(float) + input.BytesTouched(columns.size));

  ShareRows(pool, row_count, row_cost, [&](RowQueue& queue) {
    std::vector<BilinearRows> strips;
    strips.reserve((columns.size + strip_width - 1) / strip_width);
    for (int64_t x = 0; x < columns.size; x += strip_width) {
      const LinearAxis part{columns.indices + 2 * x, columns.fractions + x,
                            std::min(strip_width, columns.size - x)};
      strips.emplace_back(input, options, WorthStreaming(row_count * row_bytes)).SetColumns(part, row_step);
    }
    queue.ForEachBand([&](int64_t begin, int64_t end) {
      for (int64_t first = begin; first < end; first += kTileRows) {
        const int64_t last = std::min(first + kTileRows, end);
        for (size_t strip = 0; strip < strips.size(); ++strip) {
          ForEachRowIn(first, last, rows.size, [&](int64_t image, int64_t y) {
            const int64_t row = image * rows.size + y;
            void* target =
                static_cast<std::byte*>(output) + row * row_bytes + strip * strip_width * pixel_bytes;
            const int64_t spare_bytes = strips.size() == 1 ? (end - 1 - row) * row_bytes : 0;
            strips[strip].Interpolate(image, rows.indices[2 * y], rows.indices[2 * y + 1], rows.fractions[y],
                                      target, spare_bytes);
          });
        }
      }
    });
  });
}

}  // namespace halfpixel
