#include "tflite/options.h"

#include <cmath>
#include <cstring>
#include <limits>

namespace halfpixel::litert {
namespace {

constexpr int64_t kFormat = 1;
constexpr int kInt = 1, kFloat = 3, kString = 5, kMap = 9;

[[noreturn]] void FailAsDamaged() { Fail("its options are damaged"); }

// A type byte holds the type above two bits that give a width.
int TypeIn(uint64_t packed) { return packed >> 2; }
size_t WidthIn(uint64_t packed) { return size_t{1} << (packed & 3); }

}  // namespace

// A position before the start wraps around to a huge one, which Bytes refuses.
Options::Options(std::string_view bytes) : bytes_(bytes) {
  const uint64_t end = bytes.size(), root_width = Unsigned(end - 1, 1), root_type = Unsigned(end - 2, 1);
  if (TypeIn(root_type) != kMap) FailAsDamaged();
  values_ = Follow(end - 2 - root_width, root_width);
  value_width_ = WidthIn(root_type);
  count_ = Unsigned(values_ - value_width_, value_width_);
  key_width_ = Unsigned(values_ - 2 * value_width_, value_width_);
  keys_ = Follow(values_ - 3 * value_width_, value_width_);
  if (count_ > end) FailAsDamaged();
  if (const int64_t format = Int("_format"); format != kFormat) {
    Fail("its options have format ", format, ", and this delegate reads ", kFormat, ". Upgrade halfpixel");
  }
}

int64_t Options::Int(const char* name) const {
  const uint64_t sign = uint64_t{1} << (8 * value_width_ - 1);
  return static_cast<int64_t>((Unsigned(Require(name, kInt, "int").position, value_width_) ^ sign) - sign);
}

float Options::Float(const char* name) const {
  const uint64_t bits = Unsigned(Require(name, kFloat, "float").position, value_width_);
  if (value_width_ == sizeof(float)) {
    const uint32_t narrow = bits;
    float value;
    std::memcpy(&value, &narrow, sizeof value);
    return value;
  }
  double value;
  std::memcpy(&value, &bits, sizeof value);
  const bool overflows = std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max();
  if (value_width_ != sizeof value || overflows) FailAsDamaged();
  return static_cast<float>(value);
}

std::string Options::String(const char* name) const {
  const Value value = Require(name, kString, "string");
  const size_t start = Follow(value.position, value_width_);
  return std::string(Bytes(start, Unsigned(start - value.target_width, value.target_width)));
}

std::optional<Options::Value> Options::Find(const char* name) const {
  const std::string_view wanted(name, std::strlen(name) + 1);  // Keys end with a zero.
  for (size_t index = 0; index < count_; ++index) {
    if (bytes_.substr(Follow(keys_ + index * key_width_, key_width_), wanted.size()) != wanted) continue;
    const uint64_t packed = Unsigned(values_ + count_ * value_width_ + index, 1);
    return Value{values_ + index * value_width_, TypeIn(packed), WidthIn(packed)};
  }
  return std::nullopt;
}

Options::Value Options::Require(const char* name, int type, const char* type_name) const {
  const std::optional<Value> value = Find(name);
  if (!value || value->type != type) Fail("the ", type_name, " attribute ", name, " is missing");
  return *value;
}

std::string_view Options::Bytes(uint64_t position, uint64_t count) const {
  if (position > bytes_.size() || count > bytes_.size() - position) FailAsDamaged();
  return bytes_.substr(position, count);
}

uint64_t Options::Unsigned(uint64_t position, uint64_t width) const {
  if (width != 1 && width != 2 && width != 4 && width != 8) FailAsDamaged();
  const std::string_view digits = Bytes(position, width);
  uint64_t value = 0;
  for (size_t i = width; i-- > 0;) value = value << 8 | static_cast<uint8_t>(digits[i]);
  return value;
}

size_t Options::Follow(uint64_t position, uint64_t width) const {
  const uint64_t offset = Unsigned(position, width);
  if (offset > position) FailAsDamaged();
  return position - offset;
}

}  // namespace halfpixel::litert
