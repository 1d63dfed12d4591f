// Jobs that run in order on a thread of their own.

#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace tessera::internal::distributed {

// The thread starts with the first job and never ends, so the queue must never be destroyed.
class WorkQueue {
 public:
  void push(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    if (!has_thread_) std::thread([this] { serve(); }).detach();
    has_thread_ = true;
    jobs_.push_back(std::move(job));
    changed_.notify_all();
  }

  // Returns when there is no job left. If one has thrown, those after it were dropped, and this
  // throws the same.
  void wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return jobs_.empty(); });
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return !jobs_.empty(); });
      if (!error_) {
        const std::function<void()>& job = jobs_.front();  // pushing moves no element of a deque
        lock.unlock();
        const std::exception_ptr error = outcome_of(job);
        lock.lock();
        error_ = error;
      }
      jobs_.pop_front();
      if (jobs_.empty()) changed_.notify_all();
    }
  }

  static std::exception_ptr outcome_of(const std::function<void()>& job) try {
    job();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;  // with the one that is running
  std::exception_ptr error_;
  bool has_thread_ = false;
};

}  // namespace tessera::internal::distributed
