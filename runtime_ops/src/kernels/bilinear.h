// Bilinear resize from tables, in a given order of arithmetic.
#pragma once

#include <optional>

#include "kernels/image.h"
#include "kernels/parallel.h"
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
  float border_value = 0;        // As stored.
  bool has_border_rows = false;  // ResizeBilinear sets it.
};

// Makes float32 output rows one by one, and keeps what it read of the last two source rows. Each thread has
// its own.
class BilinearRows {
 public:
  BilinearRows(const Images& input, const BilinearOptions& options);

  // At least one column. The tables must outlive the calls of Interpolate.
  void SetColumns(LinearAxis columns);

  void Interpolate(int64_t image, int64_t top, int64_t bottom, float fraction, float* output);

 private:
  bool Wide() const { return input_.channels >= kWideChannels; }
  void PlanShuffles(int64_t row_bytes);

  // A source row's samples if pixels are narrow, or the row itself as floats. Leaves row `keep` cached.
  const float* Fetch(const std::byte* row, const std::byte* keep);
  // Converts the columns in use, with their border. A null row is the border.
  void Stage(const std::byte* row, float* staged) const;

  const RowKernels& kernels_ = ActiveRowKernels();
  const Images input_;
  const BilinearOptions options_;
  const BilinearKernels& loops_;

  LinearAxis columns_{};
  int64_t first_column_ = 0;  // Of those in use.
  int64_t last_column_ = 0;
  bool staged_ = false;       // The loops cannot read the input as it is.
  Scratch<int32_t> offsets_;  // Of each column's two pixels in the row that the loops read.
  ShufflePlan plan_;
  Scratch<float> element_fractions_;
  Scratch<float> group_fractions_;
  int64_t stride_ = 0;

  Scratch<float> staging_;
  Scratch<float> cache_[2];
  std::optional<const std::byte*> cached_rows_[2];
};

// The output is float32, or has the input's type if there is a quantizer.
void ResizeBilinear(const Images& input, LinearAxis rows, LinearAxis columns, BilinearOptions options,
                    const std::optional<Quantizer>& quantizer, void* output, ThreadPool& pool);

}  // namespace halfpixel
