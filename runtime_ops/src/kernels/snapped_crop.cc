#include "kernels/snapped_crop.h"

#include <algorithm>
#include <cmath>

#include "kernels/bilinear_rows.h"
#include "kernels/nearest.h"

namespace halfpixel {
namespace {

// Where the output samples a span.
class SpanAxis {
 public:
  SpanAxis(Span span, int64_t input_size, int64_t output_size)
      : span_(span),
        input_size_(input_size),
        keeps_length_(span.Length() == output_size),
        step_(static_cast<float>(span.Length()) / static_cast<float>(output_size)) {}

  float step() const { return step_; }
  float Position(int64_t k) const { return static_cast<float>(k) * step_; }

  // The image's pixel, or the border on the nearer side: the columns between are converted in vain.
  int32_t Index(int64_t offset) const {
    const int64_t pixel = std::clamp<int64_t>(span_.Pixel(offset), -1, input_size_);
    if (offset < span_.Length()) return pixel;
    return 2 * pixel < input_size_ ? -1 : input_size_;
  }

  // A plain crop can be longer than float32 counts.
  int32_t Nearest(int64_t k) const {
    return Index(keeps_length_ ? k : std::min(static_cast<int64_t>(Position(k)), span_.Length() - 1));
  }

  bool Inside(int32_t index) const { return index >= 0 && index < input_size_; }

 private:
  Span span_;
  int64_t input_size_;
  bool keeps_length_;
  float step_;
};

class BilinearBoxRows {
 public:
  BilinearBoxRows(const Images& input, float border)
      : plain_(input, Options(std::nullopt), false), bordered_(input, Options(border), false) {}

  void SetBox(const SpanAxis& rows, const SpanAxis& columns, CropSize size) {
    indices_.clear();
    fractions_.clear();
    for (int64_t x = 0; x < size.width; ++x) {
      const float position = columns.Position(x), left = std::floor(position);
      indices_.push_back(columns.Index(left));
      indices_.push_back(columns.Index(std::ceil(position)));
      fractions_.push_back(position - left);
    }
    const auto stays_inside = [](const SpanAxis& axis, int64_t count) {
      return axis.Inside(axis.Index(0)) && axis.Inside(axis.Index(std::ceil(axis.Position(count - 1))));
    };
    active_ = stays_inside(rows, size.height) && stays_inside(columns, size.width) ? &plain_ : &bordered_;
    active_->SetColumns({indices_.data(), fractions_.data(), size.width}, rows.step());
  }

  void Make(int64_t image, const SpanAxis& rows, int64_t y, float* output) {
    const float position = rows.Position(y), top = std::floor(position);
    active_->Interpolate(image, rows.Index(top), rows.Index(std::ceil(position)), position - top, output, 0);
  }

 private:
  static BilinearOptions Options(std::optional<float> border) {
    BilinearOptions options;
    options.arithmetic = Arithmetic::kFusedCorners;
    options.border_value = border;
    return options;
  }

  BilinearRows plain_;  // Faster, as it reads the image in place.
  BilinearRows bordered_;
  BilinearRows* active_ = nullptr;
  std::vector<int32_t> indices_;
  std::vector<float> fractions_;
};

class NearestBoxRows {
 public:
  NearestBoxRows(const Images& input, float border) : input_(input), border_(border), rows_(input, false) {}

  void SetBox(const SpanAxis&, const SpanAxis& columns, CropSize size) {
    width_ = size.width;
    indices_.clear();
    // Indices are monotonic, so the columns inside the image are one run.
    for (begin_ = 0; begin_ < width_ && !columns.Inside(columns.Nearest(begin_));) ++begin_;
    for (end_ = begin_; end_ < width_ && columns.Inside(columns.Nearest(end_)); ++end_) {
      indices_.push_back(columns.Nearest(end_));
    }
    if (begin_ != end_) rows_.SetColumns({indices_.data(), end_ - begin_});
  }

  void Make(int64_t image, const SpanAxis& rows, int64_t y, float* output) {
    const auto at = [&](int64_t x) { return output + x * input_.channels; };
    const int32_t source_y = rows.Nearest(y);
    if (begin_ == end_ || !rows.Inside(source_y)) return std::fill(output, at(width_), border_);
    std::fill(output, at(begin_), border_);
    rows_.PickAsFloats(image, source_y, at(begin_));
    std::fill(at(end_), at(width_), border_);
  }

 private:
  const Images& input_;
  const float border_;
  NearestRows rows_;
  int64_t width_ = 0, begin_ = 0, end_ = 0;
  std::vector<int32_t> indices_;
};

template <typename BoxRows>
void MakeRows(const Images& input, const std::vector<SnappedBox>& boxes, CropSize size, float border,
              float* output, RowQueue& queue) {
  BoxRows maker(input, border);
  int64_t current = -1;
  queue.ForEachRow(size.height, [&](int64_t index, int64_t y) {
    const SnappedBox& box = boxes[index];
    const SpanAxis rows(box.rows, input.height, size.height);
    if (index != current) maker.SetBox(rows, SpanAxis(box.columns, input.width, size.width), size);
    current = index;
    maker.Make(box.image, rows, y, output + (index * size.height + y) * size.width * input.channels);
  });
}

}  // namespace

void ResizeSnappedBoxes(const Images& input, const std::vector<SnappedBox>& boxes, CropSize size,
                        CropMethod method, float extrapolation_value, float* output, ThreadPool& pool) {
  const auto make = method == CropMethod::kBilinear ? MakeRows<BilinearBoxRows> : MakeRows<NearestBoxRows>;
  const int64_t row_cost = 2 * (size.width * input.channels * sizeof(float) + input.BytesTouched(size.width));
  ShareRows(pool, boxes.size() * size.height, row_cost,
            [&](RowQueue& queue) { make(input, boxes, size, extrapolation_value, output, queue); });
}

}  // namespace halfpixel
