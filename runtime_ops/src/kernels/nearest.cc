#include "kernels/nearest.h"

#include <algorithm>
#include <cstring>

namespace halfpixel {

NearestRows::NearestRows(const Images& input, bool stream)
    : input_(input), pixel_bytes_(input.PixelBytes()), stream_(stream) {}

void NearestRows::SetColumns(NearestAxis columns) {
  columns_ = columns;
  if (pixel_bytes_ >= kShuffleBytes) return;
  int32_t* offsets = offsets_.Reserve(columns.size);
  for (int64_t x = 0; x < columns.size; ++x) offsets[x] = columns.indices[x] * input_.channels;
  const int element_bytes = ElementSize(input_.type);
  plan_.Build<1>(offsets, columns.size, input_.channels, element_bytes, element_bytes,
                 std::max<int64_t>(input_.RowBytes(), kShuffleBytes));
  picked_.Reserve(columns.size * pixel_bytes_ + kShuffleSlack);
  picked_from_ = nullptr;
}

void NearestRows::Pick(int64_t image, int64_t y, void* output, int64_t spare_bytes) {
  const std::byte* source = input_.Row(image, y);
  auto* const target = static_cast<std::byte*>(output);
  if (pixel_bytes_ >= kShuffleBytes) {
    return kernels_.copy_pixels(source, columns_.indices, columns_.size, pixel_bytes_, stream_, target);
  }
  if (source != picked_from_) {
    const bool in_place = spare_bytes >= kShuffleSlack;
    if (!in_place) picked_from_ = source;
    std::byte short_row[kShuffleBytes] = {};
    if (input_.RowBytes() < kShuffleBytes) {
      std::memcpy(short_row, source, input_.RowBytes());
      source = short_row;
    }
    kernels_.shuffle(source, plan_.shuffles(), in_place ? target : picked_.data());
    if (in_place) return;
  }
  kernels_.copy(picked_.data(), columns_.size * pixel_bytes_, stream_, target);
}

void NearestRows::PickAsFloats(int64_t image, int64_t y, float* output) {
  if (input_.type == ElementType::kFloat32) return Pick(image, y, output, 0);
  Pick(image, y, uncast_.Reserve(columns_.size * pixel_bytes_), 0);
  kernels_.to_float(uncast_.data(), input_.type, {}, columns_.size * input_.channels, output);
}

void ResizeNearest(const Images& input, NearestAxis rows, NearestAxis columns, void* output,
                   ThreadPool& pool) {
  const int64_t row_bytes = columns.size * input.PixelBytes();
  const int64_t row_cost = row_bytes + input.BytesTouched(columns.size);
  ShareRows(pool, input.count * rows.size, row_cost, [&](RowQueue& queue) {
    NearestRows picker(input, WorthStreaming(input.count * rows.size * row_bytes));
    picker.SetColumns(columns);
    queue.ForEachBand([&](int64_t begin, int64_t end) {
      ForEachRowIn(begin, end, rows.size, [&](int64_t image, int64_t y) {
        const int64_t row = image * rows.size + y;
        // A row that comes again is better picked once, and copied.
        const bool repeats = y + 1 < rows.size && rows.indices[y + 1] == rows.indices[y];
        picker.Pick(image, rows.indices[y], static_cast<std::byte*>(output) + row * row_bytes,
                    repeats ? 0 : (end - 1 - row) * row_bytes);
      });
    });
  });
}

}  // namespace halfpixel
