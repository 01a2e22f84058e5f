#include "kernels/levels.h"

namespace halfpixel {
namespace {

template <typename T>
void Fill(T* target, int64_t step, int64_t count, T value) {
  if (step == 1) return void(std::fill_n(target, count, value));
  for (int64_t x = 0; x < count; ++x) target[x * step] = value;
}

template <typename T>
void LookUp(const uint8_t* __restrict source, int64_t source_step, const T* __restrict table, int64_t count,
            T* __restrict target, int64_t target_step) {
  const auto run = [&](int64_t from, int64_t to) {
#pragma GCC unroll 8
    for (int64_t x = 0; x < count; ++x) target[x * to] = table[source[x * from]];
  };
  if (source_step == 3 && target_step == 1) return run(3, 1);
  if (source_step == 3 && target_step == 3) return run(3, 3);
  run(source_step, target_step);
}

template <typename T>
void WriteRow(const uint8_t* pixels, const Framing& framing, const void* levels, int64_t image, int64_t y,
              void* output) {
  const auto& [source, target, top, left, picks] = framing;
  const int64_t step = target.PixelStep(), end = left + source.width;
  for (int64_t channel = 0; channel < target.channels; ++channel) {
    const T* table = static_cast<const T*>(levels) + channel * kLevelCount;
    const T fill = table[kLevelCount - 1];
    T* row = static_cast<T*>(output) + target.RowStart(image, channel, y);
    if (y < top || y >= top + source.height || source.width == 0) {
      Fill(row, step, target.width, fill);
      continue;
    }
    Fill(row, step, left, fill);
    LookUp(pixels + source.RowStart(image, picks[channel], y - top), source.PixelStep(), table, source.width,
           row + left * step, step);
    if (end < target.width) Fill(row + end * step, step, target.width - end, fill);
  }
}

}  // namespace

void LookUpLevels(const uint8_t* pixels, const Framing& framing, const void* levels, size_t entry_size,
                  void* output, ThreadPool& pool) {
  const Batch& target = framing.target;
  const auto write = entry_size == 1   ? WriteRow<uint8_t>
                     : entry_size == 2 ? WriteRow<uint16_t>
                     : entry_size == 4 ? WriteRow<uint32_t>
                                       : WriteRow<uint64_t>;
  ShareRows(pool, target.count * target.height, target.width * target.channels * (entry_size + 1),
            [&](RowQueue& queue) {
              queue.ForEachRow(target.height, [&](int64_t image, int64_t y) {
                write(pixels, framing, levels, image, y, output);
              });
            });
}

}  // namespace halfpixel
