#include "tflite/workers.h"

#include <algorithm>

namespace halfpixel::litert {

Workers::~Workers() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    stopping_ = true;
  }
  wanted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::ParallelFor(int threads, int64_t count, const std::function<void(int64_t)>& task) {
  const int64_t helpers = std::min<int64_t>(threads, count) - 1;
  std::unique_lock<std::mutex> lock(mutex_);
  // Another interpreter that shares the delegate may have the threads.
  if (helpers < 1 || task_ != nullptr) {
    lock.unlock();
    for (int64_t index = 0; index < count; ++index) task(index);
    return;
  }
  while (static_cast<int64_t>(threads_.size()) < helpers) threads_.emplace_back([this] { Serve(); });
  task_ = &task;
  unstarted_ = unfinished_ = count;
  vacancies_ = helpers;
  wanted_.notify_all();
  RunTasks(lock);
  finished_.wait(lock, [this] { return unfinished_ == 0; });
  task_ = nullptr;
}

void Workers::Serve() {
  std::unique_lock<std::mutex> lock(mutex_);
  while (true) {
    wanted_.wait(lock, [this] { return stopping_ || (vacancies_ > 0 && unstarted_ > 0); });
    if (stopping_) return;
    --vacancies_;
    RunTasks(lock);
  }
}

void Workers::RunTasks(std::unique_lock<std::mutex>& lock) {
  while (unstarted_ > 0) {
    const int64_t index = --unstarted_;
    lock.unlock();
    (*task_)(index);
    lock.lock();
    if (--unfinished_ == 0) finished_.notify_one();
  }
}

}  // namespace halfpixel::litert
