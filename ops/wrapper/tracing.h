// How a generated wrapper tells the tracer of //jit about a call, and how that is made again later.
//
//   TracedCall traced;
//   if (traced) traced.begin(kTracedAdd, input, other, alpha);
//   Tensor result = pointwise(kAddPointwise, {input, other, alpha});
//   if (traced) traced.end({result});
//
// The wrapper brings all that the tracer needs, so //jit has no list of operators and links none.

#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tessera/core/generator.h"
#include "tessera/core/internal/observer.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/wrapper/argument_writer.h"

namespace tessera::internal {

struct PointwiseOperator;

// Reads back the arguments of a call, in order, and takes its results.
class CallReader {
 public:
  // Whether to call the operator, so that autograd sees it, rather than its kernel alone.
  virtual bool calls_operator() const = 0;

  // Reads the next argument if it is None.
  virtual bool read_none() = 0;

  virtual const Tensor& read_tensor() = 0;
  virtual TensorList read_tensors() = 0;
  virtual ListRef<Subscript> read_subscripts() = 0;
  virtual IntList read_ints() = 0;
  virtual FloatList read_floats() = 0;
  virtual Scalar read_number() = 0;
  virtual Device read_device() = 0;
  virtual const Generator& read_generator() = 0;
  virtual std::string_view read_text() = 0;

  // A number, a bool, a dtype or an enum.
  template <typename T>
  T read() {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(read_number().to<std::int64_t>());
    } else {
      return read_number().to<T>();
    }
  }

  template <typename IntsOrChoice>
  IntsOrChoice read_ints_or_choice() {
    const IntList ints = read_ints();
    if (read_none()) return IntsOrChoice(ints);
    return IntsOrChoice(read<typename decltype(IntsOrChoice::choice)::value_type>());
  }

  virtual void give(Tensor result) = 0;

 protected:
  ~CallReader() = default;
};

// A constant description of one form of an operator, written by the generator.
struct TracedOperator {
  const char* name;
  const PointwiseOperator* pointwise;  // null for a kernel
  bool is_in_place;
  std::uint64_t updated;  // a bit for each other argument that the kernel may write to
  void (*replay)(CallReader& call);
};

class CallObserver : public Observer, public ArgumentWriter {
 public:
  // These two come after the arguments, and enclose the kernel.
  virtual void begin_call(const TracedOperator& op) = 0;
  virtual void end_call(ListRef<TensorList> results) = 0;

  // In place of `end_call`, if the kernel throws.
  virtual void abandon_call() noexcept = 0;
};

// True if the thread is tracing. Between `begin` and `end` it is not, so a kernel may do anything.
class TracedCall {
 public:
  TracedCall() = default;
  TracedCall(const TracedCall&) = delete;
  TracedCall& operator=(const TracedCall&) = delete;
  ~TracedCall() {
    if (tracer_ != nullptr) [[unlikely]] {
      tracer_->abandon_call();
    }
  }

  // NOLINTNEXTLINE(readability-implicit-bool-conversion): the builtin is declared for long
  explicit operator bool() const { return __builtin_expect(tracer_ != nullptr, false); }

  template <typename... Arguments>
  [[gnu::always_inline]] void begin(const TracedOperator& op, const Arguments&... arguments) {
    write_and_begin(*tracer_, op, arguments...);
  }

  void end(ListRef<TensorList> results) { std::exchange(tracer_, nullptr)->end_call(results); }

 private:
  template <typename... Arguments>
  [[gnu::cold, gnu::noinline]] static void write_and_begin(CallObserver& tracer,
                                                           const TracedOperator& op,
                                                           const Arguments&... arguments) {
    (write_argument(tracer, arguments), ...);
    tracer.begin_call(op);
  }

  CallObserver* tracer_ = static_cast<CallObserver*>(observer);
};

}  // namespace tessera::internal
