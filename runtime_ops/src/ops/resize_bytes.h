// The ops that resize uint8 by tap tables, one for each order of arithmetic.
#pragma once

#include "kernels/byte_passes.h"
#include "ops/layout.h"

namespace halfpixel {

class ResizeBytesOp : public Op {
 public:
  // Checked. The axes point into the inputs.
  struct Arguments {
    ByteAxis rows, columns;
    BytePasses passes;
  };

  ResizeBytesOp(const Attributes& attributes, ByteArithmetic order);

  // Of the image, this reads only the shape.
  Arguments Read(const std::vector<Tensor>& inputs) const;

  void Run(const std::vector<Tensor>& inputs, Context& context) const override;

 private:
  bool HasTies() const { return order_ == ByteArithmetic::kWide || order_ == ByteArithmetic::kTruncated; }
  ByteAxis ReadAxis(const Tensor* tables, int64_t input_size) const;

  Layout layout_;
  ByteArithmetic order_;
};

}  // namespace halfpixel
