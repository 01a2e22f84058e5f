// Threads for the kernels. LiteRT tells a delegate how many to use, but lends it none.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace halfpixel::litert {

class Workers {
 public:
  ~Workers();

  // ThreadPool::ParallelFor on `threads` threads at most, the caller's included. They start on first use.
  void ParallelFor(int threads, int64_t count, const std::function<void(int64_t)>& task);

 private:
  void Serve();
  void RunTasks(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable wanted_, finished_;
  std::vector<std::thread> threads_;
  const std::function<void(int64_t)>* task_ = nullptr;
  int64_t unstarted_ = 0, unfinished_ = 0, vacancies_ = 0;
  bool stopping_ = false;
};

}  // namespace halfpixel::litert
