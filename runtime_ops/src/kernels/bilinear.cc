#include "kernels/bilinear.h"

#include <algorithm>
#include <cstring>

namespace halfpixel {
namespace {

bool Extrapolates(LinearAxis axis) {
  for (int64_t i = 0; i < axis.size; ++i) {
    const bool between = axis.fractions[i] >= 0 && axis.fractions[i] <= 1;
    if (!between && axis.indices[2 * i] != axis.indices[2 * i + 1]) return true;
  }
  return false;
}

}  // namespace

BilinearRows::BilinearRows(const Images& input, const BilinearOptions& options)
    : input_(input), options_(options), loops_(kernels_.bilinear[static_cast<int>(options.arithmetic)]) {}

void BilinearRows::SetColumns(LinearAxis columns) {
  columns_ = columns;
  const auto [first, last] = std::minmax_element(columns.indices, columns.indices + 2 * columns.size);
  first_column_ = *first;
  last_column_ = *last;
  const bool readable = input_.type == ElementType::kFloat32 || (!Wide() && ElementSize(input_.type) == 1);
  const bool bordered = options_.has_border_rows || first_column_ < 0 || last_column_ >= input_.width;
  staged_ = !readable || bordered || input_.RowBytes() < kShuffleBytes;

  int32_t* offsets = offsets_.Reserve(2 * columns.size);
  const int64_t origin = staged_ ? first_column_ : 0;
  for (int64_t i = 0; i < 2 * columns.size; ++i) offsets[i] = (columns.indices[i] - origin) * input_.channels;

  const int64_t staged_length = PaddedLength((last_column_ + 1 - origin) * input_.channels);
  stride_ = PaddedLength(columns.size * input_.channels);
  for (Scratch<float>& slot : cache_) slot.Reserve(Wide() ? staged_length : 2 * stride_);
  cached_rows_[0] = cached_rows_[1] = std::nullopt;
  if (Wide()) return;
  staging_.Reserve(staged_length);
  PlanShuffles(staged_ ? staged_length * sizeof(float) : input_.RowBytes());
}

void BilinearRows::PlanShuffles(int64_t row_bytes) {
  const int element_bytes = staged_ ? sizeof(float) : ElementSize(input_.type);
  plan_.Build<2>(offsets_.data(), columns_.size, input_.channels, element_bytes, sizeof(float), row_bytes);

  float* fraction = element_fractions_.Reserve(stride_ + kWideChannels);
  for (int64_t x = 0; x < columns_.size; ++x, fraction += input_.channels) {
    std::fill_n(fraction, kWideChannels, columns_.fractions[x]);
  }
  std::fill_n(fraction, 4, 0.0f);
  const Shuffles& shuffles = plan_.shuffles();
  float* group_fractions = group_fractions_.Reserve(4 * shuffles.groups);
  for (int64_t group = 0; group < shuffles.groups; ++group) {
    std::copy_n(element_fractions_.data() + shuffles.targets[group] / sizeof(float), 4,
                group_fractions + 4 * group);
  }
}

void BilinearRows::Stage(const std::byte* row, float* staged) const {
  const Quantization quantization = options_.input_quantization;
  const float border = (options_.border_value - quantization.zero_point) * quantization.scale;
  const auto at = [&](int64_t column) { return staged + (column - first_column_) * input_.channels; };
  const int64_t begin = std::max<int64_t>(first_column_, 0), end = std::min(last_column_ + 1, input_.width);
  if (row == nullptr || begin >= end) return std::fill(staged, at(last_column_ + 1), border);
  std::fill(staged, at(begin), border);
  kernels_.to_float(row + begin * input_.PixelBytes(), input_.type, quantization, at(end) - at(begin),
                    at(begin));
  std::fill(at(end), at(last_column_ + 1), border);
}

const float* BilinearRows::Fetch(const std::byte* row, const std::byte* keep) {
  if (Wide() && !staged_) return reinterpret_cast<const float*>(row);
  for (int slot = 0; slot < 2; ++slot) {
    if (cached_rows_[slot] == row) return cache_[slot].data();
  }
  const int slot = cached_rows_[0] == keep ? 1 : 0;
  cached_rows_[slot] = row;
  float* const cached = cache_[slot].data();
  if (Wide()) {
    Stage(row, cached);
    return cached;
  }
  SourceRow source{row, input_.type, options_.input_quantization};
  if (staged_) {
    Stage(row, staging_.data());
    source = {staging_.data(), ElementType::kFloat32, {}};
  }
  loops_.sample(source, plan_.shuffles(), group_fractions_.data(), cached, stride_);
  return cached;
}

void BilinearRows::Interpolate(int64_t image, int64_t top, int64_t bottom, float fraction, float* output) {
  const auto row = [&](int64_t y) { return y < 0 || y >= input_.height ? nullptr : input_.Row(image, y); };
  const std::byte *top_row = row(top), *bottom_row = row(bottom);
  const float* upper = Fetch(top_row, bottom_row);
  const float* lower = Fetch(bottom_row, top_row);
  if (Wide()) {
    loops_.interpolate(upper, lower, offsets_.data(), columns_.fractions, fraction, columns_.size,
                       input_.channels, output);
  } else {
    loops_.combine(upper, lower, stride_, element_fractions_.data(), fraction,
                   columns_.size * input_.channels, output);
  }
}

void ResizeBilinear(const Images& input, LinearAxis rows, LinearAxis columns, BilinearOptions options,
                    const std::optional<Quantizer>& quantizer, void* output, ThreadPool& pool) {
  if (options.arithmetic == Arithmetic::kFixedPoint && ElementSize(input.type) == 1 && !Extrapolates(rows) &&
      !Extrapolates(columns)) {
    options.arithmetic = Arithmetic::kFixedPoint32;
  }
  const auto [top, bottom] = std::minmax_element(rows.indices, rows.indices + 2 * rows.size);
  options.has_border_rows = *top < 0 || *bottom >= input.height;

  const RowKernels& kernels = ActiveRowKernels();
  const int64_t length = columns.size * input.channels;
  const int64_t row_bytes = length * (quantizer ? ElementSize(input.type) : sizeof(float));
  const int64_t row_cost = 2 * (length * sizeof(float) + input.BytesTouched(columns.size));
  ShareRows(pool, input.count * rows.size, row_cost, [&](RowQueue& queue) {
    BilinearRows resizer(input, options);
    resizer.SetColumns(columns);
    Scratch<float> unrounded;
    if (quantizer) unrounded.Reserve(length);
    queue.ForEachRow(rows.size, [&](int64_t image, int64_t y) {
      void* target = static_cast<std::byte*>(output) + (image * rows.size + y) * row_bytes;
      resizer.Interpolate(image, rows.indices[2 * y], rows.indices[2 * y + 1], rows.fractions[y],
                          quantizer ? unrounded.data() : static_cast<float*>(target));
      if (quantizer) kernels.quantize(unrounded.data(), *quantizer, input.type, length, target);
    });
  });
}

}  // namespace halfpixel
