#include "codecs/jpeg_smoothing.h"

#include <algorithm>
#include <cstdlib>

namespace halfpixel::codecs {
namespace {

constexpr int kSide = 5;
// Weights, in 256ths, of the means of the blocks around.
using Kernel = std::array<std::array<int, kSide>, kSide>;

constexpr Kernel Transposed(const Kernel& kernel) {
  Kernel result{};
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) result[x][y] = kernel[y][x];
  }
  return result;
}

// Where each coefficient lies in a block.
constexpr int kPlaces[BlockSmoother::kCoefficients] = {0, 1, 8, 16, 9, 2, 3, 10, 17, 24};

// For blocks of which only the mean is known. Digits are the vertical and the horizontal frequency.
constexpr Kernel kFlat00 = {{{-2, -6, -8, -6, -2},
                             {-6, 6, 42, 6, -6},
                             {-8, 42, 152, 42, -8},
                             {-6, 6, 42, 6, -6},
                             {-2, -6, -8, -6, -2}}};
constexpr Kernel kFlat01 = {
    {{-1, -1, 0, 1, 1}, {-3, 13, 0, -13, 3}, {-3, 38, 0, -38, 3}, {-3, 13, 0, -13, 3}, {-1, -1, 0, 1, 1}}};
constexpr Kernel kFlat02 = {{{}, {0, 2, -5, 2, 0}, {1, 7, -14, 7, 1}, {0, 2, -5, 2, 0}, {}}};
constexpr Kernel kFlat03 = {{{}, {0, 1, 0, -1, 0}, {0, 2, 0, -2, 0}, {0, 1, 0, -1, 0}, {}}};
constexpr Kernel kFlat11 = {{{-1, 0, 0, 0, 1}, {0, 9, 0, -9, 0}, {}, {0, -9, 0, 9, 0}, {1, 0, 0, 0, -1}}};
constexpr Kernel kFlat12 = {{{}, {0, 1, -3, 1, 0}, {}, {0, -1, 3, -1, 0}, {}}};
constexpr Kernel kFlatKernels[] = {
    kFlat00, kFlat01, Transposed(kFlat01), Transposed(kFlat02), kFlat11, kFlat02,
    kFlat03, kFlat12, Transposed(kFlat12), Transposed(kFlat03)};

// For the others, whose mean and third frequencies stay.
constexpr Kernel kDetailed01 = {{{}, {}, {-7, 50, 0, -50, 7}, {}, {}}};
constexpr Kernel kDetailed02 = {{{}, {}, {-1, 13, -24, 13, -1}, {}, {}}};
constexpr Kernel kDetailed11 = {
    {{0, -1, 0, 1, 0}, {-1, 10, 0, -10, 1}, {}, {1, -10, 0, 10, -1}, {0, 1, 0, -1, 0}}};
constexpr Kernel kDetailedKernels[] = {kDetailed01, Transposed(kDetailed01), Transposed(kDetailed02),
                                       kDetailed11, kDetailed02};

// The five means of a row of blocks, from two columns before the block's own.
using Neighbours = std::array<const JCOEF*, kSide>;

// Inlined, so that the kernel's zeros cost nothing.
[[gnu::always_inline]] inline JCOEF Estimate(const Kernel& kernel, const Neighbours& means,
                                             const UINT16* steps, int place, int missing_bits) {
  int sum = 0;
#pragma GCC unroll 25
  for (int i = 0; i < kSide * kSide; ++i) sum += kernel[i / kSide][i % kSide] * means[i / kSide][i % kSide];
  const int64_t step = steps[place];
  int size = (int64_t{std::abs(sum)} * steps[0] + 128 * step) / (256 * step);
  // The bits that did arrive are zeros.
  if (missing_bits > 0) size = std::min(size, (1 << missing_bits) - 1);
  return sum < 0 ? -int64_t{size} : size;
}

template <bool kIsFlat>
void SmoothBlock(const Neighbours& means, const BlockSmoother::MissingBits& missing, const UINT16* steps,
                 JCOEF* block) {
  constexpr int kLast = kIsFlat ? std::size(kFlatKernels) - 1 : std::size(kDetailedKernels);
#pragma GCC unroll 9
  for (int i = 1; i <= kLast; ++i) {
    if (missing[i] == 0 || block[kPlaces[i]] != 0) continue;
    block[kPlaces[i]] =
        Estimate(kIsFlat ? kFlatKernels[i] : kDetailedKernels[i - 1], means, steps, kPlaces[i], missing[i]);
  }
  if (kIsFlat) block[0] = Estimate(kFlat00, means, steps, 0, -1);
}

// The rows that stand for the five around `row`. Near the top and the bottom, where an MCU has several rows,
// the outer two are given up sooner than they need be.
std::array<int64_t, kSide> RowsAround(int64_t row, int64_t rows, int64_t per_unit) {
  const int64_t unit = row / per_unit, last_unit = (rows - 1) / per_unit;
  const int64_t above = std::max<int64_t>(row - 1, 0), below = std::min(row + 1, rows - 1);
  const bool sees_up = unit > 1 || row % per_unit > 1;
  const bool sees_down = unit + 1 < last_unit || row + 2 < std::min(rows, (unit + 1) * per_unit);
  return {sees_up ? row - 2 : above, above, row, below, sees_down ? row + 2 : below};
}

// Release 3 counts as if every MCU had as many rows as this one, and so may reach the row that pads the last.
std::array<int64_t, kSide> NewerRowsAround(int64_t row, int64_t rows, int64_t per_unit) {
  const int64_t unit = row / per_unit, units = (rows + per_unit - 1) / per_unit;
  const int64_t held = std::min(per_unit, rows - unit * per_unit);
  const int64_t before = unit * held + row % per_unit, after = units * held - 1 - before;
  const auto away = [](int64_t steps, int64_t room) { return std::min(steps, room); };
  return {row - away(2, before), row - away(1, before), row, row + away(1, after), row + away(2, after)};
}

int64_t PaddedRows(const jpeg_component_info& component) {
  const int64_t per_unit = component.v_samp_factor;
  return (component.height_in_blocks + per_unit - 1) / per_unit * per_unit;
}

}  // namespace

void BlockSmoother::OnScan() {
  for (int i = 0; i < info_.comps_in_scan; ++i) {
    const int index = info_.cur_comp_info[i]->component_index;
    missing_before_[index] = missing_[index];
  }
  for (int index = 0; index < info_.num_components; ++index) {
    std::copy_n(info_.coef_bits[index], kCoefficients, missing_[index].begin());
  }
  out_of_data_ = false;
}

void BlockSmoother::OnRow() {
  if (!out_of_data_) last_reached_row_ = info_.input_iMCU_row;
}

void BlockSmoother::OnOutOfData() {
  OnRow();
  out_of_data_ = true;
}

bool BlockSmoother::Prepare() {
  bool lacks_bits = false;
  size_t most_means = 0;
  for (int index = 0; index < info_.num_components; ++index) {
    const jpeg_component_info& component = info_.comp_info[index];
    if (!component.quant_table || missing_[index][0] < 0) return false;
    for (int i = 0; i < kCoefficients; ++i) {
      if (component.quant_table->quantval[kPlaces[i]] == 0) return false;
      lacks_bits |= i > 0 && missing_[index][i] != 0;
    }
    if (info_.input_scan_number == 1) missing_before_[index].fill(-1);
    most_means = std::max(
        most_means, static_cast<size_t>(PaddedRows(component)) * (component.width_in_blocks + kSide - 1));
  }
  if (lacks_bits) means_.resize(most_means);
  return lacks_bits;
}

void BlockSmoother::Smooth(jvirt_barray_ptr* planes, JDIMENSION first_unit, Edges edges) {
  for (int index = 0; index < info_.num_components; ++index) {
    const jpeg_component_info& component = info_.comp_info[index];
    const int per_unit = info_.num_components == 1 ? 1 : component.h_samp_factor;
    if (component.component_needed) SmoothPlane(component, planes[index], first_unit * per_unit, edges);
  }
}

void BlockSmoother::SmoothPlane(const jpeg_component_info& component, jvirt_barray_ptr plane,
                                int64_t first_column, Edges edges) {
  const int64_t rows = component.height_in_blocks, columns = component.width_in_blocks - first_column;
  const int64_t stride = columns + kSide - 1;
  const auto blocks_of = [&](int64_t row) {
    return info_.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&info_), plane, row, 1, TRUE)[0] +
           first_column;
  };
  const bool is_newer = edges == Edges::kRelease3;
  for (int64_t row = 0; row < (is_newer ? PaddedRows(component) : rows); ++row) {
    const JBLOCKROW blocks = blocks_of(row);
    // The edges are repeated, but in release 2 two columns have the first on both sides.
    const int64_t after = columns > 2 || is_newer ? columns - 1 : 0;
    for (int64_t x = -2; x < columns + 2; ++x) {
      means_[row * stride + x + 2] = blocks[x < 0 ? 0 : x < columns ? x : after][0];
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    const bool was_reached = row / component.v_samp_factor <= last_reached_row_;
    const MissingBits& missing = (was_reached ? missing_ : missing_before_)[component.component_index];
    const bool is_flat = std::all_of(missing.begin() + 1, missing.end(), [](int bits) { return bits < 0; });
    const auto smooth = is_flat ? SmoothBlock<true> : SmoothBlock<false>;
    const std::array<int64_t, kSide> around =
        (is_newer ? NewerRowsAround : RowsAround)(row, rows, component.v_samp_factor);
    const JBLOCKROW blocks = blocks_of(row);
    for (int64_t x = 0; x < columns; ++x) {
      Neighbours means;
      for (int i = 0; i < kSide; ++i) means[i] = &means_[around[i] * stride + x];
      smooth(means, missing, component.quant_table->quantval, blocks[x]);
    }
  }
}

}  // namespace halfpixel::codecs
