// Letting other Python threads run while Tessera computes.

#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace tessera::internal::python {

namespace nb = nanobind;

// Releases the global interpreter lock until the end of the scope.
class [[nodiscard]] WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  // An interpreter that is exiting ends a daemon thread here by unwinding its stack, which through
  // a destructor would abort the process. Such a thread waits for the exit instead.
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      for (;;) pause();
    }
  }

 private:
  PyThreadState* thread_;
};

}  // namespace tessera::internal::python
