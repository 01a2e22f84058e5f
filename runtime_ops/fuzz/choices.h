// Decisions read from a string of bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <limits>

namespace halfpixel::fuzz {

class Choices {
 public:
  Choices(const uint8_t* bytes, size_t size) : next_(bytes), end_(bytes + size) {}

  // Bulk data, which a fuzzer need not steer. It depends on the bytes read so far.
  uint64_t Noise() {
    state_ = state_ * 6364136223846793005u + 1442695040888963407u;
    return state_ ^ state_ >> 32;
  }

  // From `lowest` to `highest`, which are less than 256 apart. Noise takes over when the bytes run out.
  int Between(int lowest, int highest) {
    const uint8_t byte = next_ == end_ ? Noise() : *next_++;
    state_ = state_ * 257 + byte;
    return lowest + byte % (highest - lowest + 1);
  }

  // Now and then true, to break a rule.
  bool Rarely() { return Between(0, 127) == 127; }

  template <typename T>
  T Among(std::initializer_list<T> values) {
    return values.begin()[Between(0, values.size() - 1)];
  }

  int64_t WildInt() {
    return Among<int64_t>(
        {0, -1, -2, 1, 255, 256, 65536, -65536, 1 << 24, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN});
  }

  float WildFloat() {
    using Limits = std::numeric_limits<float>;
    const float magnitude = Among({0.0f, 0.5f, 1.0f, 128.0f, 1e9f, Limits::denorm_min(), Limits::max(),
                                   Limits::infinity(), Limits::quiet_NaN()});
    return Between(0, 1) ? -magnitude : magnitude;
  }

  // In [0, 1), with every bit of a float32 in use.
  float Fraction() { return (Noise() >> 40) * 0x1p-24f; }

 private:
  const uint8_t* next_;
  const uint8_t* end_;
  uint64_t state_ = 0;
};

}  // namespace halfpixel::fuzz
