// Takes the output of an op that runs inside another.
#pragma once

#include "kernels/scratch.h"
#include "ops/checks.h"

namespace halfpixel {

class Buffer final : public Context {
 public:
  // Without a pool, the op runs on the calling thread.
  explicit Buffer(ElementType type, ThreadPool* pool = nullptr) : tensor_{type, {}, nullptr}, pool_(pool) {}

  const Tensor& tensor() const { return tensor_; }

  void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) override {
    if (pool_ != nullptr) return pool_->ParallelFor(count, task);
    for (int64_t i = 0; i < count; ++i) task(i);
  }

 private:
  void* Allocate(const Shape& shape) override {
    const int64_t bytes = ElementCount(shape) * ElementSize(tensor_.type);
#if HALFPIXEL_FUZZ
    if (bytes > 1 << 20) Fail("out of memory");
#endif
    tensor_.shape = shape;
    tensor_.data = bytes_.Reserve(bytes);
    return bytes_.data();
  }

  Tensor tensor_;
  ThreadPool* pool_;
  Scratch<std::byte> bytes_;
};

}  // namespace halfpixel
