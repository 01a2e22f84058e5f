#include "kernels/bilinear_rows.h"

#include <algorithm>
#include <cstring>

namespace halfpixel {
namespace {

// Elements in a strip. Two rows of samples must stay cached if the arithmetic is separable, and five if not.
constexpr int64_t kSeparableStrip = 4096;
constexpr int64_t kCornersStrip = 1280;

bool ReusesSamples(const Images& input, const BilinearOptions& options, float row_step) {
  if (input.channels < kWideChannels) return row_step < 1.4f;
  // Wide pixels need no shuffles, so there is less to save.
  return row_step < (options.quantizer ? 1.0f : 0.4f);
}

}  // namespace

BilinearRows::BilinearRows(const Images& input, const BilinearOptions& options, bool stream)
    : input_(input),
      row_bytes_(input.RowBytes()),
      options_(options),
      loops_(kernels_.bilinear[static_cast<int>(options.arithmetic)]),
      stream_(stream) {}

int64_t BilinearRows::StripWidth(const Images& input, const BilinearOptions& options, float row_step) {
  if (!ReusesSamples(input, options, row_step)) return INT32_MAX;
  const bool separable = ActiveRowKernels().bilinear[static_cast<int>(options.arithmetic)].separable;
  const int64_t width = std::max<int64_t>((separable ? kSeparableStrip : kCornersStrip) / input.channels, 1);
  return width < 16 ? width : width / 16 * 16;  // Whole cache lines, where possible.
}

void BilinearRows::SetColumns(LinearAxis columns, float row_step) {
  const auto [first, last] = std::minmax_element(columns.indices, columns.indices + 2 * columns.size);
  first_column_ = *first;
  last_column_ = *last;
  const bool readable = input_.type == ElementType::kFloat32 || (!Wide() && ElementSize(input_.type) == 1);
  staged_ = !readable || options_.border_value || row_bytes_ < kShuffleBytes;
  sampled_ = ReusesSamples(input_, options_, row_step);

  int32_t* offsets = offsets_.Reserve(2 * columns.size);
  const int64_t origin = staged_ ? first_column_ : 0;
  for (int64_t i = 0; i < 2 * columns.size; ++i) offsets[i] = (columns.indices[i] - origin) * input_.channels;
  columns_.type = staged_ ? ElementType::kFloat32 : input_.type;
  columns_.quantization = options_.input_quantization;
  columns_.pixels = columns.size;
  columns_.channels = input_.channels;
  columns_.fractions = columns.fractions;
  columns_.offsets = offsets;
  columns_.stride = PaddedLength(Length());

  const int64_t staged_length = staged_ ? PaddedLength((last_column_ + 1 - origin) * input_.channels) : 0;
  if (!Wide() || (sampled_ && !loops_.separable)) SpreadFractions();
  if (!Wide()) PlanShuffles(staged_ ? staged_length * sizeof(float) : row_bytes_);
  if (sampled_) staging_.Reserve(staged_length);
  for (Scratch<float>& slot : cache_) slot.Reserve(sampled_ ? 2 * columns_.stride : staged_length);
  cached_rows_[0] = cached_rows_[1] = std::nullopt;
}

void BilinearRows::SpreadFractions() {
  float* fraction = element_fractions_.Reserve(columns_.stride);
  columns_.element_fractions = fraction;
  for (int64_t x = 0; x < columns_.pixels; ++x, fraction += input_.channels) {
    const float value = columns_.fractions[x];
    for (int64_t c = 0; c < input_.channels; c += kWideChannels)
      std::fill_n(fraction + c, kWideChannels, value);
  }
  std::fill_n(fraction, 4, 0.0f);
}

void BilinearRows::PlanShuffles(int64_t row_bytes) {
  plan_.Build<2>(columns_.offsets, columns_.pixels, input_.channels, ElementSize(columns_.type),
                 sizeof(float), row_bytes);
  const Shuffles& shuffles = columns_.shuffles = plan_.shuffles();
  float* group_fractions = group_fractions_.Reserve(4 * shuffles.groups);
  columns_.group_fractions = group_fractions;
  for (int64_t group = 0; group < shuffles.groups; ++group) {
    const float* fractions = columns_.element_fractions + shuffles.targets[group] / sizeof(float);
    std::memcpy(group_fractions + 4 * group, fractions, 4 * sizeof(float));
  }
}

void BilinearRows::Stage(const std::byte* row, float* staged) const {
  const Quantization quantization = options_.input_quantization;
  const float border = (options_.border_value.value_or(0) - quantization.zero_point) * quantization.scale;
  const auto at = [&](int64_t column) { return staged + (column - first_column_) * input_.channels; };
  const int64_t begin = std::max<int64_t>(first_column_, 0), end = std::min(last_column_ + 1, input_.width);
  if (row == nullptr || begin >= end) return std::fill(staged, at(last_column_ + 1), border);
  std::fill(staged, at(begin), border);
  kernels_.to_float(row + begin * input_.PixelBytes(), input_.type, quantization, at(end) - at(begin),
                    at(begin));
  std::fill(at(end), at(last_column_ + 1), border);
}

inline const void* BilinearRows::Fetch(const std::byte* row, const std::byte* keep) {
  if (!staged_ && !sampled_) return row;
  for (int slot = 0; slot < 2; ++slot) {
    if (cached_rows_[slot] == row) return cache_[slot].data();
  }
  const int slot = cached_rows_[0] == keep ? 1 : 0;
  cached_rows_[slot] = row;
  float* const cached = cache_[slot].data();
  if (!sampled_) {
    Stage(row, cached);
  } else if (staged_) {
    Stage(row, staging_.data());
    loops_.sample(staging_.data(), columns_, cached);
  } else {
    loops_.sample(row, columns_, cached);
  }
  return cached;
}

void BilinearRows::Interpolate(int64_t image, int64_t top, int64_t bottom, float fraction, void* output,
                               int64_t spare_bytes) {
  const auto row = [&](int64_t y) { return y < 0 || y >= input_.height ? nullptr : input_.Row(image, y); };
  const std::byte *top_row = row(top), *bottom_row = row(bottom);
  const void* upper = Fetch(top_row, bottom_row);
  const void* lower = Fetch(bottom_row, top_row);

  const auto* upper_samples = static_cast<const float*>(upper);
  const auto* lower_samples = static_cast<const float*>(lower);
  const std::optional<Quantizer>& quantizer = options_.quantizer;
  if (sampled_ && quantizer && quantizer->quantization.scale == 1 && ElementSize(input_.type) == 1) {
    return loops_.combine_to_bytes(upper_samples, lower_samples, columns_, fraction, *quantizer, output);
  }

  const bool in_place = !quantizer && (sampled_ || Wide() || spare_bytes >= kShuffleSlack);
  float* const target = in_place ? static_cast<float*>(output) : unfinished_.Reserve(columns_.stride);
  if (sampled_) {
    loops_.combine(upper_samples, lower_samples, columns_, fraction, stream_ && in_place, target);
  } else {
    loops_.interpolate(upper, lower, columns_, fraction, stream_ && in_place, target);
  }
  if (quantizer) {
    kernels_.quantize(target, *quantizer, input_.type, Length(), output);
  } else if (!in_place) {
    std::memcpy(output, target, Length() * sizeof(float));
  }
}

}  // namespace halfpixel
