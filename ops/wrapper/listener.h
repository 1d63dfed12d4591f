// Hears every call of an operator that a thread makes, with its arguments by name.
//
//   class Printer final : public CallListener {
//     void begin(const OperatorCall& call) override { std::cout << call.op->name << "\n"; }
//   };
//
//   Printer printer;
//   const Listening listening(printer);

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tessera/core/generator.h"
#include "tessera/core/subscript.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/wrapper/watching.h"

namespace tessera::internal {

// None is the monostate, or an undefined tensor. Bools, dtypes and enums are Scalars.
using CallArgument = std::variant<std::monostate, Tensor, std::vector<Tensor>,
                                  std::vector<Subscript>, std::vector<std::int64_t>,
                                  std::vector<double>, Scalar, Device, Generator, std::string>;

struct OperatorCall {
  // Null if the schema has no such parameter. The choice of an `int[]|Name x` is "x.choice".
  const CallArgument* find(std::string_view parameter) const;

  const WatchedOperator* op = nullptr;
  std::vector<CallArgument> arguments;
};

// Calls nest: those of a composite, and of some kernels, come between its `begin` and its `end`.
// Operators that these functions call are not heard. Each `begin` that returns is followed by one
// `end` or one `abandon`.
class CallListener {
 public:
  virtual ~CallListener() = default;

  // May throw, which the operator's caller then sees.
  virtual void begin(const OperatorCall& call) = 0;
  virtual void end(const OperatorCall& /*call*/, TensorList /*results*/) {}

  virtual void abandon(const OperatorCall& /*call*/) noexcept {}
};

// While it lives, `listener` hears the calls that this thread begins, as do earlier listeners. It
// must end on that thread.
class [[nodiscard]] Listening {
 public:
  explicit Listening(CallListener& listener);
  Listening(const Listening&) = delete;
  Listening& operator=(const Listening&) = delete;
  ~Listening();

 private:
  CallListener& listener_;
};

// Hides this thread's calls from its listeners while it lives.
class [[nodiscard]] Unheard {
 public:
  Unheard();
  Unheard(const Unheard&) = delete;
  Unheard& operator=(const Unheard&) = delete;
  ~Unheard();

 private:
  bool was_muted_;
};

}  // namespace tessera::internal
