// The threads that CPU operators run on. Results never depend on how many there are.
//
// Any number of threads may call operators at once. One of them at a time has the help of the
// pool; the others do their work themselves.

#pragma once

namespace tessera {

// The most threads that an operator called from this thread uses, the caller included. By default
// TESSERA_NUM_THREADS, or else the cores that CPU affinity and the cgroup's quota allow.
int get_num_threads();

// Sets that number for the whole process.
void set_num_threads(int count);

// Lowers it for the calling thread, until the end of the scope.
class [[nodiscard]] ThreadLimitGuard {
 public:
  explicit ThreadLimitGuard(int count);
  ThreadLimitGuard(const ThreadLimitGuard&) = delete;
  ThreadLimitGuard& operator=(const ThreadLimitGuard&) = delete;
  ~ThreadLimitGuard();

 private:
  int previous_;
};

// Whether idle threads spin for a moment before they sleep, as they do by default. Spinning makes
// a run of short operators faster, and takes processor time from other work.
void set_thread_spinning(bool enabled);

}  // namespace tessera
