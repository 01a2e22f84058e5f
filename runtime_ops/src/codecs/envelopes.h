// What a client sends an image file in: Base64, and TensorFlow's Example. Each throws DecodeError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace halfpixel::codecs {

// The web-safe alphabet alone. Padding may be left out, but not in part.
std::string DecodeBase64(std::string_view text);

struct Feature {
  // By the numbers of the lists' fields.
  enum Kind { kAbsent, kString, kFloat32, kInt64 } kind = kAbsent;
  std::vector<std::string> strings;
  std::vector<float> floats;
  std::vector<int64_t> integers;
};

// The last one under `key` that has a kind. Zeros after the message are ignored.
Feature FindFeature(std::string_view example, std::string_view key);

}  // namespace halfpixel::codecs
