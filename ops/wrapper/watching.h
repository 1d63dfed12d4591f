// How a generated wrapper shows a call as the program made it, to whoever watches the thread.
// Unlike the tracer, which sees kernels, a watcher sees composites too, and the calls inside each.
//
//   if (is_watched()) {
//     WatchedCall traced(kWatchedRelu, input);
//     Tensor result = relu(input);  // not watched again
//     traced.end({result});
//     return result;
//   }
//
// listener.h has the other side. A program without a listener pays for the test and links nothing.

#pragma once

#include <utility>

#include "tessera/core/tensor.h"
#include "tessera/ops/wrapper/argument_writer.h"

namespace tessera::internal {

// A constant description of one form of an operator, written by the generator.
struct WatchedOperator {
  enum class Form : char { kPlain, kInPlace, kOut };

  const char* name;        // "max_out"
  const char* key;         // of the schema: "max.dim"
  const char* parameters;  // of the schema, without `out`: "input dim keepdim"
  Form form;
  bool is_internal;
};

class Watcher : public ArgumentWriter {
 public:
  // False once after `begin_call`, when the wrapper calls itself to do the work.
  virtual bool wants_call() = 0;

  // After the arguments.
  virtual void begin_call(const WatchedOperator& op) = 0;

  // The results of an in-place or out form are the tensors that it wrote to.
  virtual void end_call(ListRef<TensorList> results) = 0;

  // In place of `end_call`, if the operator throws.
  virtual void abandon_call() noexcept = 0;

 protected:
  ~Watcher() = default;
};

inline constinit thread_local Watcher* watcher = nullptr;

inline bool is_watched() {
  // NOLINTNEXTLINE(readability-implicit-bool-conversion): the builtin is declared for long
  return __builtin_expect(watcher != nullptr, false) && watcher->wants_call();
}

class WatchedCall {
 public:
  template <typename... Arguments>
  [[gnu::cold, gnu::noinline]] explicit WatchedCall(const WatchedOperator& op,
                                                    const Arguments&... arguments)
      : watcher_(watcher) {
    (write_argument(*watcher_, arguments), ...);
    watcher_->begin_call(op);
  }
  WatchedCall(const WatchedCall&) = delete;
  WatchedCall& operator=(const WatchedCall&) = delete;
  ~WatchedCall() {
    if (watcher_ != nullptr) watcher_->abandon_call();
  }

  void end(ListRef<TensorList> results) { std::exchange(watcher_, nullptr)->end_call(results); }

 private:
  Watcher* watcher_;
};

}  // namespace tessera::internal
