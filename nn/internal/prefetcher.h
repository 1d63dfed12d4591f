// A thread that computes a sequence ahead of its reader.

#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

namespace tessera::internal {

template <typename Item>
class Prefetcher {
 public:
  // Calls `produce` again and again, while fewer than `depth` items are waiting.
  Prefetcher(std::size_t depth, std::function<Item()> produce)
      : thread_([this, depth, produce = std::move(produce)](const std::stop_token& stop) {
          while (wait_for_room(stop, depth)) {
            std::future<Item> item = outcome_of(produce);
            const std::scoped_lock lock(mutex_);
            ready_.push_back(std::move(item));
            changed_.notify_all();
          }
        }) {}

  // The next item, or what producing it threw.
  Item take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !ready_.empty(); });
    std::future<Item> item = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
    return item.get();
  }

 private:
  // The task is gone before the reader gets this, so an exception is freed by the reader alone.
  static std::future<Item> outcome_of(const std::function<Item()>& produce) {
    std::packaged_task<Item()> task(std::cref(produce));
    task();
    return task.get_future();
  }

  bool wait_for_room(const std::stop_token& stop, std::size_t depth) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return ready_.size() < depth; });
    return !stop.stop_requested();
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::future<Item>> ready_;
  std::jthread thread_;  // last, so that it stops first
};

}  // namespace tessera::internal
