// One thread's share of a bilinear resize.
#pragma once

#include <optional>

#include "kernels/image.h"
#include "kernels/shuffle_plan.h"

namespace halfpixel {

struct LinearAxis {
  const int32_t* indices;  // [size, 2]. -1 and the input's size read the border.
  const float* fractions;  // [size]
  int64_t size;
};

struct BilinearOptions {
  Arithmetic arithmetic = Arithmetic::kLerp;
  Quantization input_quantization;
  std::optional<Quantizer> quantizer;  // With one, the output has the input's type. Without, it is float32.
  std::optional<float> border_value;   // As stored. Needed if an index reads the border.
};

// Makes output rows one by one, and keeps what it read of the last two source rows.
class BilinearRows {
 public:
  BilinearRows(const Images& input, const BilinearOptions& options, bool stream);

  // The most columns to give to one object, when output rows lie `row_step` source rows apart. More would
  // push the samples that it reuses out of the first-level cache.
  static int64_t StripWidth(const Images& input, const BilinearOptions& options, float row_step);

  // At least one column. The tables must outlive the calls of Interpolate.
  void SetColumns(LinearAxis columns, float row_step);

  // `spare_bytes` after the output's end may be overwritten, which can save a copy.
  void Interpolate(int64_t image, int64_t top, int64_t bottom, float fraction, void* output,
                   int64_t spare_bytes);

 private:
  bool Wide() const { return input_.channels >= kWideChannels; }
  int64_t Length() const { return columns_.pixels * input_.channels; }
  void PlanShuffles(int64_t row_bytes);
  void SpreadFractions();

  // A source row as the next loop reads it: as it is, staged or sampled. Leaves row `keep` cached. A null row
  // is the border.
  const void* Fetch(const std::byte* row, const std::byte* keep);
  // Converts the columns in use to floats, with their border.
  void Stage(const std::byte* row, float* staged) const;

  const RowKernels& kernels_ = ActiveRowKernels();
  const Images input_;
  const int64_t row_bytes_;
  const BilinearOptions options_;
  const BilinearKernels& loops_;
  const bool stream_;

  int64_t first_column_ = 0;  // Of those in use.
  int64_t last_column_ = 0;
  bool staged_ = false;  // The loops cannot read the input as it is.
  bool sampled_ = false;
  BilinearColumns columns_{};
  Scratch<int32_t> offsets_;
  ShufflePlan plan_;
  Scratch<float> element_fractions_;
  Scratch<float> group_fractions_;

  Scratch<float> staging_;
  Scratch<float> cache_[2];
  std::optional<const std::byte*> cached_rows_[2];
  Scratch<float> unfinished_;  // The output row, if it is still to be quantized or copied.
};

}  // namespace halfpixel
