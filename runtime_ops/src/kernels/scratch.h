// A thread's working memory.
#pragma once

#include <cstdint>
#include <memory>

namespace halfpixel {

// Uninitialised, and aligned to a cache line.
template <typename T>
class Scratch {
 public:
  // Makes room for `count` elements. The contents are lost if it has to grow.
  T* Reserve(int64_t count) {
    if (count > capacity_) {
      storage_.reset(new T[count + kAlignment / sizeof(T)]);
      data_ = storage_.get() + -reinterpret_cast<uintptr_t>(storage_.get()) % kAlignment / sizeof(T);
      capacity_ = count;
    }
    return data_;
  }

  T* data() const { return data_; }

 private:
  static constexpr size_t kAlignment = 64;

  std::unique_ptr<T[]> storage_;
  T* data_ = nullptr;
  int64_t capacity_ = 0;
};

// The distance between scratch rows of `length` floats: whole cache lines, with room for a shuffle's excess.
inline int64_t PaddedLength(int64_t length) { return (length + 8 + 15) / 16 * 16; }

}  // namespace halfpixel
