// The thread pool.
//
// The caller publishes a job and starts on it at once. Workers join if they arrive in time, and the
// caller waits only for those that did, so a sleeping or descheduled worker delays nothing. Each
// thread begins with a stretch of chunks of its own, which keeps its part of a tensor in its cache
// from one operator to the next, and then helps with the others' stretches.

#include "tessera/core/internal/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/host.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/threads.h"

namespace tessera {
namespace internal {
namespace {

constexpr int kMaxThreads = 1024;

// Long enough to bridge the serial work between two operators; waking a thread takes about 50 us.
constexpr auto kSpinTime = std::chrono::microseconds(300);

// Spinning gives way to other threads this often, in case they have no core of their own.
constexpr int kPausesPerYield = 128;

// A worker leaves its caller's core at most this often, since the others may be busy too.
constexpr auto kMoveInterval = std::chrono::milliseconds(100);

constinit std::atomic<int> configured_threads = 0;  // 0 until first needed
constinit std::atomic<bool> spinning_enabled = true;
constinit thread_local int thread_limit = kMaxThreads;

// Spins for a few microseconds at most. Returns whether `done()` came true.
template <typename Condition>
bool spin_briefly(const Condition& done) {
  for (int i = 0; i < kPausesPerYield; ++i) {
    if (done()) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  std::this_thread::yield();
  return false;
}

// Waits until `done(word)`, first by spinning and then asleep. Whoever makes it true notifies.
template <typename Condition>
void await(const std::atomic<std::uint32_t>& word, const Condition& done) {
  const auto check_word = [&] { return done(word.load(std::memory_order_acquire)); };
  if (check_word()) return;
  if (spinning_enabled.load(std::memory_order_relaxed)) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      if (spin_briefly(check_word)) return;
    } while (std::chrono::steady_clock::now() < deadline);
  }
  for (std::uint32_t value = word.load(); !done(value); value = word.load()) word.wait(value);
}

struct Job {
  void run_chunk(std::int64_t chunk) const {
    function(body, chunk * grain, std::min(count, (chunk + 1) * grain));
  }

  std::int64_t count;
  std::int64_t grain;
  std::int64_t chunks;
  ChunkFunction function;
  const void* body;
  int threads;
};

class ThreadPool {
 public:
  // Never destroyed, so that operators work during exit and exit waits for no thread. The child of
  // a fork has none of the workers, and starts over.
  static ThreadPool& instance() {
    static ThreadPool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
      return new ThreadPool;
    }();
    return *pool;
  }

  // Returns false, having done nothing, if the pool is at work on another job.
  bool try_run(const Job& job) {
    if (busy_.load(std::memory_order_relaxed) || busy_.exchange(true, std::memory_order_acquire)) {
      return false;
    }
    job_ = job;
    job_.threads = std::min(job.threads, start_workers(job.threads - 1) + 1);
    for (int i = 0; i < job_.threads; ++i) {
      seats_[i].next.store(job.chunks * i / job_.threads, std::memory_order_relaxed);
      seats_[i].end = job.chunks * (i + 1) / job_.threads;
    }
    caller_core_.store(current_core(), std::memory_order_relaxed);
    attendance_.store(kOpen, std::memory_order_release);
    for (int i = 1; i < job_.threads; ++i) {
      seats_[i].calls.fetch_add(1);
      seats_[i].calls.notify_one();
    }

    work(0);
    attendance_.fetch_sub(kOpen);
    await(attendance_, [](std::uint32_t present) { return present == 0; });

    const std::exception_ptr error = std::exchange(error_, nullptr);
    failed_.store(false, std::memory_order_relaxed);
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  // Set in `attendance_` while workers may join. The other bits count those at work.
  static constexpr std::uint32_t kOpen = 1U << 31;

  struct alignas(kCacheLineBytes) Seat {
    std::atomic<std::uint32_t> calls = 0;  // moves when there is a job for this seat's worker
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  // Returns how many there are, which is fewer than `wanted` if the system allows no more.
  int start_workers(int wanted) noexcept {
    try {
      for (; workers_ < wanted; ++workers_) {
        std::thread(&ThreadPool::serve, this, workers_ + 1).detach();
      }
    } catch (const std::exception&) {
      configured_threads = workers_ + 1;
    }
    return workers_;
  }

  [[noreturn]] void serve(int seat) {
    pthread_setname_np(pthread_self(), "tessera");
    std::chrono::steady_clock::time_point next_move;
    for (std::uint32_t seen = 0;;) {
      await(seats_[seat].calls, [&](std::uint32_t calls) { return calls != seen; });
      seen = seats_[seat].calls.load();
      avoid_caller(next_move);
      if (!join()) continue;
      if (seat < job_.threads) work(seat);  // a late worker may have joined a later, smaller job
      if (attendance_.fetch_sub(1) == 1) attendance_.notify_one();
    }
  }

  // The system may start or wake a worker on the core of its caller. It then seldom gets a turn, so
  // it looks too idle to be worth moving, and can stay there for as long as the jobs go on.
  void avoid_caller(std::chrono::steady_clock::time_point& next_move) const {
    const int core = caller_core_.load(std::memory_order_relaxed);
    if (current_core() != core) return;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_move) return;
    next_move = now + kMoveInterval;
    leave_core(core, configured_threads.load(std::memory_order_relaxed));
  }

  bool join() {
    std::uint32_t present = attendance_.load(std::memory_order_relaxed);
    while ((present & kOpen) != 0) {
      if (attendance_.compare_exchange_weak(present, present + 1)) return true;
    }
    return false;
  }

  void work(int own_seat) noexcept {
    const LocalTally tally;
    try {
      for (int i = 0; i < job_.threads; ++i) {
        Seat& seat = seats_[(own_seat + i) % job_.threads];
        while (seat.next.load(std::memory_order_relaxed) < seat.end &&
               !failed_.load(std::memory_order_relaxed)) {
          const std::int64_t chunk = seat.next.fetch_add(1, std::memory_order_relaxed);
          if (chunk < seat.end) job_.run_chunk(chunk);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  std::atomic<bool> busy_ = false;
  int workers_ = 0;
  std::exception_ptr error_;
  alignas(kCacheLineBytes) Job job_{};
  std::atomic<int> caller_core_ = -1;
  std::atomic<bool> failed_ = false;
  std::atomic<std::uint32_t> attendance_ = 0;
  std::array<Seat, kMaxThreads> seats_;
};

void check_thread_count(std::string_view name, int count) {
  check(count >= 1 && count <= kMaxThreads, name, " must be in [1, ", kMaxThreads, "], got ",
        count);
}

int default_threads() {
  const char* const variable = std::getenv("TESSERA_NUM_THREADS");
  const std::string_view text = variable == nullptr ? "" : variable;
  if (text.empty()) return std::min(available_cores(), kMaxThreads);
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  check(error == std::errc() && end == text.end(),
        "TESSERA_NUM_THREADS must be a whole number, got '", text, "'");
  check_thread_count("TESSERA_NUM_THREADS", count);
  return count;
}

}  // namespace

std::int64_t even_grain(std::int64_t count, std::int64_t grain) {
  if (count <= grain) return grain;
  const std::int64_t chunks = ceil_div(count, grain);
  const std::int64_t threads = std::min<std::int64_t>(get_num_threads(), chunks);
  return ceil_div(count, ceil_div(chunks, threads) * threads);
}

void run_chunks(std::int64_t count, std::int64_t grain, ChunkFunction function, const void* body) {
  const std::int64_t chunks = (count - 1) / grain + 1;
  const auto threads = static_cast<int>(std::min<std::int64_t>(get_num_threads(), chunks));
  const Job job = {.count = count,
                   .grain = grain,
                   .chunks = chunks,
                   .function = function,
                   .body = body,
                   .threads = threads};
  if (threads > 1 && ThreadPool::instance().try_run(job)) return;
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) job.run_chunk(chunk);
}

}  // namespace internal

int get_num_threads() {
  int count = internal::configured_threads.load(std::memory_order_relaxed);
  if (count == 0) {
    internal::configured_threads.compare_exchange_strong(count, internal::default_threads());
    count = internal::configured_threads;
  }
  return std::min(count, internal::thread_limit);
}

void set_num_threads(int count) {
  internal::check_thread_count("set_num_threads: count", count);
  internal::configured_threads = count;
}

ThreadLimitGuard::ThreadLimitGuard(int count) : previous_(internal::thread_limit) {
  internal::check_thread_count("ThreadLimitGuard: count", count);
  internal::thread_limit = std::min(count, previous_);
}

ThreadLimitGuard::~ThreadLimitGuard() { internal::thread_limit = previous_; }

void set_thread_spinning(bool enabled) { internal::spinning_enabled = enabled; }

}  // namespace tessera
