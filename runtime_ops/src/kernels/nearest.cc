#include "kernels/nearest.h"

#include <cstring>

namespace halfpixel {

void ResizeNearest(const Images& input, NearestAxis rows, NearestAxis columns, void* output,
                   ThreadPool& pool) {
  const int64_t pixel_bytes = input.channels * ElementSize(input.type);
  const int64_t row_bytes = columns.size * pixel_bytes;
  ShareRows(pool, input.count * rows.size, 2 * row_bytes, [&](RowQueue& queue) {
    queue.ForEachRow(rows.size, [&](int64_t image, int64_t y) {
      const std::byte* source = input.Row(image, rows.indices[y]);
      std::byte* target = static_cast<std::byte*>(output) + (image * rows.size + y) * row_bytes;
      for (int64_t x = 0; x < columns.size; ++x) {
        std::memcpy(target + x * pixel_bytes, source + columns.indices[x] * pixel_bytes, pixel_bytes);
      }
    });
  });
}

}  // namespace halfpixel
