#include "kernels/crop.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/bilinear_rows.h"
#include "kernels/nearest.h"

namespace halfpixel {
namespace {

// Where a box samples along one axis.
class BoxAxis {
 public:
  BoxAxis(float start, float end, int64_t input_size, int64_t output_size) : last_(input_size - 1) {
    const float extent = last_;
    if (output_size > 1) {
      origin_ = start * extent;
      step_ = (end - start) * extent / static_cast<float>(output_size - 1);
    } else {
      origin_ = 0.5 * static_cast<double>(start + end) * static_cast<double>(last_);
    }
  }

  float Position(int64_t k) const { return origin_ + static_cast<float>(k) * step_; }

  float step() const { return step_; }

  // False for NaN, which a huge box can produce.
  bool Inside(float position) const { return position >= 0 && position <= static_cast<float>(last_); }

  // The minimum matters past 2^24 pixels, where float32 may round the last one's position up.
  int32_t Index(float whole) const {
    return std::min({static_cast<int64_t>(whole), last_, int64_t{INT32_MAX}});
  }

 private:
  int64_t last_;
  float origin_;
  float step_ = 0;
};

class BilinearSampler {
 public:
  BilinearSampler(const Images& input, bool stream) : rows_(input, {}, stream) {}

  void SetColumns(const BoxAxis& axis, int64_t begin, int64_t end, float row_step) {
    indices_.clear();
    fractions_.clear();
    for (int64_t x = begin; x < end; ++x) {
      const float position = axis.Position(x), left = std::floor(position);
      indices_.push_back(axis.Index(left));
      indices_.push_back(axis.Index(std::ceil(position)));
      fractions_.push_back(position - left);
    }
    rows_.SetColumns({indices_.data(), fractions_.data(), end - begin}, std::abs(row_step));
  }

  void SampleRow(int64_t image, const BoxAxis& axis, float position, float* output) {
    const float top = std::floor(position);
    rows_.Interpolate(image, axis.Index(top), axis.Index(std::ceil(position)), position - top, output, 0);
  }

 private:
  BilinearRows rows_;
  std::vector<int32_t> indices_;
  std::vector<float> fractions_;
};

class NearestSampler {
 public:
  NearestSampler(const Images& input, bool stream)
      : rows_(input, stream && input.type == ElementType::kFloat32) {}

  void SetColumns(const BoxAxis& axis, int64_t begin, int64_t end, float /*row_step*/) {
    indices_.clear();
    for (int64_t x = begin; x < end; ++x) indices_.push_back(axis.Index(std::round(axis.Position(x))));
    rows_.SetColumns({indices_.data(), end - begin});
  }

  void SampleRow(int64_t image, const BoxAxis& axis, float position, float* output) {
    rows_.PickAsFloats(image, axis.Index(std::round(position)), output);
  }

 private:
  NearestRows rows_;
  std::vector<int32_t> indices_;
};

template <typename Sampler>
void SampleBoxes(const Images& input, Boxes boxes, CropSize size, float extrapolation_value, float* output,
                 RowQueue& queue) {
  const int64_t length = size.width * input.channels;
  Sampler sampler(input, WorthStreaming(boxes.count * size.height * length * sizeof(float)));
  int64_t current_box = -1, begin = 0, end = 0;
  queue.ForEachRow(size.height, [&](int64_t box, int64_t y) {
    const float* corners = boxes.corners + 4 * box;
    const BoxAxis rows(corners[0], corners[2], input.height, size.height);
    if (box != current_box) {
      current_box = box;
      // Positions are monotonic, so the columns inside the image are one run.
      const BoxAxis columns(corners[1], corners[3], input.width, size.width);
      begin = 0, end = size.width;
      while (begin < end && !columns.Inside(columns.Position(begin))) ++begin;
      while (begin < end && !columns.Inside(columns.Position(end - 1))) --end;
      if (begin < end) sampler.SetColumns(columns, begin, end, rows.step());
    }
    float* const row = output + (box * size.height + y) * length;
    const float position = rows.Position(y);
    if (begin == end || !rows.Inside(position)) return std::fill(row, row + length, extrapolation_value);
    std::fill(row, row + begin * input.channels, extrapolation_value);
    sampler.SampleRow(boxes.images[box], rows, position, row + begin * input.channels);
    std::fill(row + end * input.channels, row + length, extrapolation_value);
  });
}

}  // namespace

void CropAndResize(const Images& input, Boxes boxes, CropSize size, CropMethod method,
                   float extrapolation_value, float* output, ThreadPool& pool) {
  const auto sample =
      method == CropMethod::kBilinear ? SampleBoxes<BilinearSampler> : SampleBoxes<NearestSampler>;
  const int64_t row_cost = 2 * (size.width * input.channels * sizeof(float) + input.BytesTouched(size.width));
  ShareRows(pool, boxes.count * size.height, row_cost,
            [&](RowQueue& queue) { sample(input, boxes, size, extrapolation_value, output, queue); });
}

void CropWindows(const Images& input, const int32_t* corners, CropSize size, void* output, ThreadPool& pool) {
  const int64_t pixel_bytes = input.PixelBytes(), row_bytes = size.width * pixel_bytes;
  ShareRows(pool, input.count * size.height, row_bytes, [&](RowQueue& queue) {
    queue.ForEachRow(size.height, [&](int64_t image, int64_t y) {
      std::byte* const row = static_cast<std::byte*>(output) + (image * size.height + y) * row_bytes;
      const int64_t source_y = corners[2 * image] + y, left = corners[2 * image + 1];
      const int64_t begin = std::max<int64_t>(-left, 0), end = std::min(input.width - left, size.width);
      if (source_y < 0 || source_y >= input.height || begin >= end) {
        std::memset(row, 0, row_bytes);
        return;
      }
      std::memset(row, 0, begin * pixel_bytes);
      std::memcpy(row + begin * pixel_bytes, input.Row(image, source_y) + (left + begin) * pixel_bytes,
                  (end - begin) * pixel_bytes);
      std::memset(row + end * pixel_bytes, 0, (size.width - end) * pixel_bytes);
    });
  });
}

}  // namespace halfpixel
