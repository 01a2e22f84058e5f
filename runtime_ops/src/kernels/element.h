// The element types of tensors.
#pragma once

#include <cstddef>

namespace halfpixel {

// Numbered as in ONNX.
enum class ElementType {
  kAny = 0,  // Only in an op's signature.
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBfloat16 = 16,
};

// In bytes; 0 for a type that no kernel takes.
size_t ElementSize(ElementType type);

const char* ElementName(ElementType type);

}  // namespace halfpixel
