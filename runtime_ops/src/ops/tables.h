// One axis's tables as the kernels take them, once they are checked against the input's length.
#pragma once

#include "kernels/nearest.h"
#include "kernels/separable.h"
#include "ops/checks.h"

namespace halfpixel {

inline NearestAxis ReadNearestAxis(const Tensor& indices, int64_t input_size) {
  CheckShape(indices, {kAnySize});
  CheckIndices(indices, 0, input_size - 1);
  return {indices.As<int32_t>(), indices.shape[0]};
}

inline FilterAxis ReadFilterAxis(const Tensor& indices, const Tensor& weights, int64_t input_size) {
  CheckTaps(indices, weights, input_size);
  return {indices.As<int32_t>(), weights.As<float>(), indices.shape[0], indices.shape[1]};
}

}  // namespace halfpixel
