#include "kernels/parallel.h"

#include <algorithm>
#include <exception>
#include <mutex>
#include <thread>

namespace halfpixel {
namespace {

// Below this, waking another thread takes about as long as the work.
constexpr int64_t kCostPerWorker = 192 * 1024;
// A thread starts each band with no rows cached, so bands must not get too thin.
constexpr int64_t kMostBandsPerWorker = 12;

void Drain(RowQueue& queue, const std::function<void(RowQueue&)>& worker) {
  worker(queue);
#if defined(__x86_64__)
  __builtin_ia32_sfence();  // Streamed stores are not ordered with the ones that tell other threads we are
                            // done.
#endif
}

}  // namespace

bool RowQueue::Take(int64_t most, int64_t& begin, int64_t& end) {
  const int64_t threads = threads_.load(std::memory_order_relaxed);
  const int64_t least = 1 + rows_ / (threads * kMostBandsPerWorker);
  begin = next_.load(std::memory_order_relaxed);
  do {
    if (begin >= rows_) return false;
    end = std::min(rows_, begin + std::min(most, std::max(least, (rows_ - begin) / (2 * threads))));
  } while (!next_.compare_exchange_weak(begin, end, std::memory_order_relaxed));
  return true;
}

void ShareRows(ThreadPool& pool, int64_t rows, int64_t row_cost,
               const std::function<void(RowQueue&)>& worker) {
  // The pool does not tell its size. Workers beyond it find the queue empty.
  static const int64_t processors = std::max(1u, std::thread::hardware_concurrency());
  if (rows == 0) return;
  row_cost = std::max<int64_t>(row_cost, 1);
  const int64_t workers = std::min(processors, rows / ((kCostPerWorker + row_cost - 1) / row_cost));
  if (workers <= 1) {
    RowQueue queue(rows, rows);
    return Drain(queue, worker);
  }

  RowQueue queue(rows, 1 + rows / (4 * workers));
  std::mutex mutex;
  std::exception_ptr failure;
  pool.ParallelFor(workers, [&](int64_t) {
    try {
      if (!queue.Empty()) Drain(queue, worker);
    } catch (...) {
      const std::lock_guard<std::mutex> lock(mutex);
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace halfpixel
