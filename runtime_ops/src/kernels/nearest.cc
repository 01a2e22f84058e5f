#include "kernels/nearest.h"

#include <algorithm>
#include <cstring>

namespace halfpixel {

NearestRows::NearestRows(const Images& input) : input_(input), pixel_bytes_(input.PixelBytes()) {}

void NearestRows::SetColumns(NearestAxis columns) {
  columns_ = columns;
  if (pixel_bytes_ >= kShuffleBytes) return;
  int32_t* offsets = offsets_.Reserve(columns.size);
  for (int64_t x = 0; x < columns.size; ++x) offsets[x] = columns.indices[x] * input_.channels;
  const int element_bytes = ElementSize(input_.type);
  plan_.Build<1>(offsets, columns.size, input_.channels, element_bytes, element_bytes,
                 std::max<int64_t>(input_.RowBytes(), kShuffleBytes));
  picked_.Reserve(columns.size * pixel_bytes_ + kShuffleBytes);
  picked_from_ = nullptr;
}

void NearestRows::Pick(int64_t image, int64_t y, void* output) {
  const std::byte* source = input_.Row(image, y);
  if (pixel_bytes_ >= kShuffleBytes) {
    kernels_.copy_pixels(source, columns_.indices, columns_.size, pixel_bytes_,
                         static_cast<std::byte*>(output));
    return;
  }
  if (source != picked_from_) {
    picked_from_ = source;
    std::byte short_row[kShuffleBytes] = {};
    if (input_.RowBytes() < kShuffleBytes) {
      std::memcpy(short_row, source, input_.RowBytes());
      source = short_row;
    }
    kernels_.shuffle(source, plan_.shuffles(), picked_.data());
  }
  std::memcpy(output, picked_.data(), columns_.size * pixel_bytes_);
}

void ResizeNearest(const Images& input, NearestAxis rows, NearestAxis columns, void* output,
                   ThreadPool& pool) {
  const int64_t row_bytes = columns.size * input.PixelBytes();
  const int64_t row_cost = row_bytes + input.BytesTouched(columns.size);
  ShareRows(pool, input.count * rows.size, row_cost, [&](RowQueue& queue) {
    NearestRows picker(input);
    picker.SetColumns(columns);
    queue.ForEachRow(rows.size, [&](int64_t image, int64_t y) {
      picker.Pick(image, rows.indices[y],
                  static_cast<std::byte*>(output) + (image * rows.size + y) * row_bytes);
    });
  });
}

}  // namespace halfpixel
