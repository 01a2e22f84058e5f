#include "kernels/streamed_resize.h"

#include <iterator>

#include "kernels/scratch.h"

namespace halfpixel {
namespace {

// An axis as the file stores it. If that runs the other way, so do its outputs and their taps.
struct StoredAxis {
  StoredAxis(const ByteAxis& upright, bool is_flipped, int64_t length) : axis(upright) {
    if (!is_flipped) return;
    const int64_t count = axis.size * axis.taps;
    const auto* upright_weights = static_cast<const int32_t*>(axis.weights);
    std::reverse_copy(upright_weights, upright_weights + count, std::back_inserter(weights));
    for (int64_t i = count; i-- > 0;) indices.push_back(length - 1 - axis.indices[i]);
    axis.indices = indices.data();
    axis.weights = weights.data();
  }

  ByteAxis axis;
  std::vector<int32_t> indices, weights;
};

}  // namespace

StreamedResize::StreamedResize(const ByteAxis& rows, const ByteAxis& columns, BytePasses passes,
                               const StoredImage& image) {
  const auto [flips_rows, flips_columns, transposes] = image.orientation;
  const StoredAxis down(transposes ? columns : rows, flips_rows, image.height);
  const StoredAxis across(transposes ? rows : columns, flips_columns, image.width);
  passes.vertical_first ^= transposes;
  result_ = {down.axis.size, across.axis.size, image.channels, image.orientation};
  resize_ = std::make_unique<ByteResize>(down.axis, across.axis, passes, image.channels);
}

StreamedResize StreamedResize::Picking(const std::vector<int32_t>& rows, const std::vector<int32_t>& columns,
                                       const StoredImage& image) {
  const std::vector<int32_t> ones(std::max(rows.size(), columns.size()), 1 << kByteWeightBits);
  const auto axis = [&](const std::vector<int32_t>& picks) {
    return ByteAxis{picks.data(), ones.data(), static_cast<int64_t>(picks.size()), 1};
  };
  return {axis(rows), axis(columns), {ByteArithmetic::kStored}, image};
}

void StreamedResize::Run(RowReader& reader, uint8_t* upright) const {
  if (result_.orientation.Code() == 0) return resize_->Run(reader, upright);
  Scratch<uint8_t> stored;
  resize_->Run(reader, stored.Reserve(result_.height * result_.width * result_.channels));
  result_.Turn(stored.data(), 0, result_.height, upright);
}

}  // namespace halfpixel
