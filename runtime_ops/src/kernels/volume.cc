#include "kernels/volume.h"

#include "kernels/scratch.h"

namespace halfpixel {

void ResizeVolumeNearest(const Images& input, int64_t depth_size, NearestAxis depth, NearestAxis rows,
                         NearestAxis columns, void* output, ThreadPool& pool) {
  const int64_t row_bytes = columns.size * input.PixelBytes();
  const int64_t row_count = input.count / depth_size * depth.size * rows.size;
  ShareRows(pool, row_count, row_bytes + input.BytesTouched(columns.size), [&](RowQueue& queue) {
    NearestRows picker(input, WorthStreaming(row_count * row_bytes));
    picker.SetColumns(columns);
    queue.ForEachRow(rows.size, [&](int64_t slice, int64_t y) {
      const int64_t image = slice / depth.size * depth_size + depth.indices[slice % depth.size];
      picker.Pick(image, rows.indices[y],
                  static_cast<std::byte*>(output) + (slice * rows.size + y) * row_bytes, 0);
    });
  });
}

void ResizeVolume(const Images& input, int64_t depth_size, FilterAxis depth, FilterAxis rows,
                  FilterAxis columns, float* output, ThreadPool& pool) {
  const int64_t area = rows.size * columns.size;
  Scratch<float> slices;
  ResizeSeparable(input, rows, columns, FirstPass::kHorizontal, 1, slices.Reserve(input.count * area), pool);
  const int64_t slice_cost = area * (depth.taps + 1) * sizeof(float);
  ShareRows(pool, input.count / depth_size * depth.size, slice_cost, [&](RowQueue& queue) {
    queue.ForEachRow(depth.size, [&](int64_t volume, int64_t z) {
      float* const sums = output + (volume * depth.size + z) * area;
      std::fill(sums, sums + area, 0.0f);
      for (int64_t tap = z * depth.taps; tap < (z + 1) * depth.taps; ++tap) {
        const float weight = depth.weights[tap];
        if (weight == 0) continue;
        const float* const slice = slices.data() + (volume * depth_size + depth.indices[tap]) * area;
        for (int64_t i = 0; i < area; ++i) sums[i] += slice[i] * weight;
      }
    });
  });
}

}  // namespace halfpixel
