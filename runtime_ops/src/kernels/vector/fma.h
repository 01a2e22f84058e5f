// a * b + c, rounded once, where the processor has no instruction for it.
#pragma once

#include <cstdint>

namespace halfpixel {
namespace {

inline float ScalarFma(float a, float b, float c) {
#ifdef __MINGW32__
  // MinGW's fmaf rounds more than once. The product is exact in double, and a sum that is inexact there is
  // made odd, so that it cannot pass for a tie.
  const double product = static_cast<double>(a) * b;
  double sum = product + c;
  const double added = sum - product, lost = (product - (sum - added)) + (c - added);
  uint64_t bits;
  __builtin_memcpy(&bits, &sum, sizeof bits);
  if ((lost < 0 || lost > 0) && bits % 2 == 0) bits += (lost > 0) == (sum > 0) ? 1 : -1;
  __builtin_memcpy(&sum, &bits, sizeof bits);
  return static_cast<float>(sum);
#else
  return __builtin_fmaf(a, b, c);
#endif
}

}  // namespace
}  // namespace halfpixel
