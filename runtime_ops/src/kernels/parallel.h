// Sharing rows of work between the host runtime's threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>

namespace halfpixel {

class ThreadPool {
 public:
  // Calls task(0) to task(count - 1), on any threads, and returns when all are done. Tasks do not throw.
  virtual void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) = 0;

 protected:
  ~ThreadPool() = default;
};

// Calls visit(image, y) for rows begin..end of a batch of images that are `height` rows high.
template <typename Visit>
void ForEachRowIn(int64_t begin, int64_t end, int64_t height, Visit&& visit) {
  int64_t image = begin / height, y = begin % height;
  for (int64_t row = begin; row < end; ++row) {
    visit(image, y);
    if (++y == height) y = 0, ++image;
  }
}

// Hands out bands of consecutive rows. How many threads will come is not known, so a thread's bands start at
// `first_band` rows and double, then shrink so that all end together.
class RowQueue {
 public:
  RowQueue(int64_t rows, int64_t first_band) : rows_(rows), first_band_(first_band) {}

  // Calls visit(begin, end) for each band that the calling thread wins.
  template <typename Visit>
  void ForEachBand(Visit&& visit) {
    threads_.fetch_add(1, std::memory_order_relaxed);
    for (int64_t most = first_band_, begin, end; Take(most, begin, end); most = std::min(2 * most, rows_)) {
      visit(begin, end);
    }
  }

  // ForEachRowIn, over each band that the calling thread wins.
  template <typename Visit>
  void ForEachRow(int64_t height, Visit&& visit) {
    ForEachBand([&](int64_t begin, int64_t end) { ForEachRowIn(begin, end, height, visit); });
  }

  bool Empty() const { return next_.load(std::memory_order_relaxed) >= rows_; }

 private:
  bool Take(int64_t most, int64_t& begin, int64_t& end);

  const int64_t rows_;
  const int64_t first_band_;
  std::atomic<int64_t> threads_{0};
  std::atomic<int64_t> next_{0};
};

// An output this large would not stay in the cache for its reader, so it is quicker to write it past the
// cache.
inline bool WorthStreaming(int64_t output_bytes) {
#if HALFPIXEL_FUZZ
  return output_bytes >= 4 << 10;  // The fuzzer's outputs are small.
#else
  return output_bytes >= 12 << 20;
#endif
}

// Runs `worker` on as many threads as the work is worth. A worker sets up its scratch memory once, then
// drains the queue; alone, it gets every row in order. `row_cost` is about the number of bytes that a row
// reads and writes. What a worker throws is thrown again here.
void ShareRows(ThreadPool& pool, int64_t rows, int64_t row_cost,
               const std::function<void(RowQueue&)>& worker);

}  // namespace halfpixel
