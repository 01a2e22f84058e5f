// The input of the ops that take files or requests.
#pragma once

#include <string_view>

#include "ops/checks.h"

namespace halfpixel {

constexpr OpDefinition::Input kEncodedInput{"encoded", ElementType::kAny, /*takes_string=*/true};

// A vector of bytes counts as one string.
inline std::vector<std::string_view> StringsIn(const Tensor& tensor) {
  CheckType(tensor, {ElementType::kUint8, ElementType::kString});
  if (tensor.type == ElementType::kString) {
    return {tensor.As<std::string>(), tensor.As<std::string>() + ElementCount(tensor.shape)};
  }
  CheckShape(tensor, {kAnySize});
  return {std::string_view(tensor.As<char>(), tensor.shape[0])};
}

}  // namespace halfpixel
