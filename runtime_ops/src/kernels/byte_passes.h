// Resize uint8 images by two weighted sums, in each order of arithmetic that docs/ops.md lists for them.
#pragma once

#include <memory>

#include "kernels/image.h"
#include "kernels/parallel.h"
#include "kernels/row_kernels.h"
#include "kernels/stored_rows.h"

namespace halfpixel {

struct ByteAxis {
  const int32_t* indices;  // [size, taps]
  const void* weights;     // [size, taps]: int32, or float32 for kFloat. A weight of zero is padding.
  int64_t size;
  int64_t taps;
  const int32_t* even_ties = nullptr;  // [size], for kWide and kTruncated.
};

struct BytePasses {
  ByteArithmetic arithmetic;
  bool vertical_first = false;  // For kStored.
  // For kFloat: this many values at the end of a row are summed in float64. A row is counted with its
  // channels last, even where they are `planes` images of their own.
  int64_t tail = 0;
  int64_t planes = 1;
  // For kMeanFloat.
  uint32_t area = 0;
  float gain = 0;
};

// Reads only the rows that have a weight, and in those the span of the columns that have one.
// It keeps the tables in forms of its own, and can be run again and again, from several threads.
class ByteResize {
 public:
  ByteResize(const ByteAxis& rows, const ByteAxis& columns, const BytePasses& passes, int64_t channels);
  ~ByteResize();

  void Run(const Images& input, uint8_t* output, ThreadPool& pool) const;
  // On one thread, and holding only as many rows as are summed at a time.
  void Run(RowReader& input, uint8_t* output) const;

 private:
  struct Prepared;
  std::unique_ptr<const Prepared> prepared_;
};

}  // namespace halfpixel
