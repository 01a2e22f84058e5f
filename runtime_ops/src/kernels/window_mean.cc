#include "kernels/window_mean.h"

#include <algorithm>
#include <vector>

namespace halfpixel {
namespace {

// Not aliased, so that the compiler vectorises it.
void AddRow(const uint8_t* __restrict row, int64_t length, uint32_t* __restrict sums) {
  for (int64_t i = 0; i < length; ++i) sums[i] += row[i];
}

void AverageColumns(const uint32_t* sums, WindowAxis columns, int64_t channels, uint64_t height,
                    uint8_t* output) {
  for (int64_t x = 0; x < columns.size; ++x) {
    const int64_t first = columns.windows[2 * x], last = columns.windows[2 * x + 1];
    const uint64_t area = height * (last + 1 - first);
    for (int64_t c = 0; c < channels; ++c) {
      uint64_t sum = 0;
      for (int64_t column = first; column <= last; ++column) sum += sums[column * channels + c];
      // On x86, a 32-bit division is several times faster.
      const bool narrow = (sum | area) <= UINT32_MAX;
      *output++ = narrow ? static_cast<uint32_t>(sum) / static_cast<uint32_t>(area) : sum / area;
    }
  }
}

}  // namespace

void ResizeWindowMean(const Images& input, WindowAxis rows, WindowAxis columns, uint8_t* output,
                      ThreadPool& pool) {
  const int64_t length = columns.size * input.channels;
  const int64_t row_cost = (input.height / rows.size + 8) * input.RowBytes() + 8 * length;
  ShareRows(pool, input.count * rows.size, row_cost, [&](RowQueue& queue) {
    std::vector<uint32_t> sums(input.RowLength());
    queue.ForEachRow(rows.size, [&](int64_t image, int64_t y) {
      const int64_t first = rows.windows[2 * y], last = rows.windows[2 * y + 1];
      std::fill(sums.begin(), sums.end(), 0);
      for (int64_t row = first; row <= last; ++row) {
        AddRow(reinterpret_cast<const uint8_t*>(input.Row(image, row)), input.RowLength(), sums.data());
      }
      AverageColumns(sums.data(), columns, input.channels, last + 1 - first,
                     output + (image * rows.size + y) * length);
    });
  });
}

}  // namespace halfpixel
