// Resizes an image while it is decoded, so that it is never held whole.
#pragma once

#include <vector>

#include "kernels/byte_passes.h"

namespace halfpixel {

// The tables are those of the upright image. They are turned to fit the stored one, and the result is turned
// back.
class StreamedResize {
 public:
  // Only stored passes of integers come out the same from either side.
  static bool CanTurn(const BytePasses& passes, Orientation orientation) {
    return orientation.Code() == 0 || passes.arithmetic == ByteArithmetic::kStored;
  }

  StreamedResize(const ByteAxis& rows, const ByteAxis& columns, BytePasses passes, const StoredImage& image);

  // One that only picks these rows and columns.
  static StreamedResize Picking(const std::vector<int32_t>& rows, const std::vector<int32_t>& columns,
                                const StoredImage& image);

  const StoredImage& result() const { return result_; }

  void Run(RowReader& reader, uint8_t* upright) const;

 private:
  StoredImage result_;
  std::unique_ptr<const ByteResize> resize_;
};

}  // namespace halfpixel
