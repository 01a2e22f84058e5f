#include "kernels/element.h"

#include <iterator>

namespace halfpixel {
namespace {

struct Description {
  const char* name;
  size_t size;
};

// In the order of ElementType.
constexpr Description kDescriptions[] = {
    {"unknown", 0}, {"float32", 4}, {"uint8", 1},     {"int8", 1},       {"uint16", 2},   {"int16", 2},
    {"int32", 4},   {"int64", 8},   {"string", 0},    {"bool", 1},       {"float16", 2},  {"float64", 8},
    {"uint32", 4},  {"uint64", 8},  {"complex64", 0}, {"complex128", 0}, {"bfloat16", 2},
};

const Description& Describe(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return kDescriptions[index < std::size(kDescriptions) ? index : 0];
}

}  // namespace

size_t ElementSize(ElementType type) { return Describe(type).size; }

const char* ElementName(ElementType type) { return Describe(type).name; }

}  // namespace halfpixel
