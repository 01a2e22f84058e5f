// The element types of tensors.
#pragma once

#include <cstddef>
#include <iterator>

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

struct ElementDescription {
  const char* name;
  size_t size;  // In bytes; 0 for a type that no kernel takes.
};

inline const ElementDescription& Describe(ElementType type) {
  // In the order of ElementType.
  static constexpr ElementDescription kDescriptions[] = {
      {"unknown", 0}, {"float32", 4}, {"uint8", 1},     {"int8", 1},       {"uint16", 2},   {"int16", 2},
      {"int32", 4},   {"int64", 8},   {"string", 0},    {"bool", 1},       {"float16", 2},  {"float64", 8},
      {"uint32", 4},  {"uint64", 8},  {"complex64", 0}, {"complex128", 0}, {"bfloat16", 2},
  };
  const auto index = static_cast<size_t>(type);
  return kDescriptions[index < std::size(kDescriptions) ? index : 0];
}

inline size_t ElementSize(ElementType type) { return Describe(type).size; }

inline const char* ElementName(ElementType type) { return Describe(type).name; }

}  // namespace halfpixel
