// What a function did, as calls of operators on numbered values.
//
// A value is one tensor handle, and a view of a buffer. Every shape and stride is fixed, since a
// plan runs only on inputs that are laid out as those of its trace.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tessera/core/subscript.h"
#include "tessera/jit/internal/layout.h"
#include "tessera/ops/pointwise/pointwise.h"
#include "tessera/ops/wrapper/tracing.h"

namespace tessera::internal::jit {

// In place of a number: an undefined tensor, or no such thing.
inline constexpr int kNone = -1;

struct Buffer {
  enum class Role : std::uint8_t {
    kArgument,
    kCaptured,     // a parameter, or another tensor that the function reached by itself
    kConstant,     // made from numbers in the function's text
    kLocal,        // made by a call
    kIncoming,     // the gradient of an output
    kAccumulator,  // the gradient of an input so far, to be added to
  };

  bool is_input() const { return role == Role::kArgument || role == Role::kCaptured; }

  Role role;
  TensorOptions options;
  Layout layout;
  int value;      // the one that came with it
  Tensor tensor;  // if it is captured or constant
  bool requires_grad = false;
  bool is_written = false;  // after it was made
};

struct Value {
  int buffer;
  Layout layout;
  bool is_number;
};

// The next `count` of a call's inputs.
struct Tensors {
  friend bool operator==(Tensors, Tensors) = default;

  std::size_t count;
};

struct Subscripts {
  std::vector<Subscript> without_arrays;
  Tensors arrays;
};

using Argument =
    std::variant<std::monostate, Tensors, Subscripts, Scalar, std::vector<std::int64_t>,
                 std::vector<double>, Device, Generator, std::string>;

struct Call {
  // All but the first are what autograd and composites do without an operator.
  enum class Kind : std::uint8_t { kOperator, kAllocate, kAlias, kCopy, kFill };

  const char* name() const;

  // It only looks at its inputs, and may throw.
  bool is_check() const { return results.empty() && written.empty(); }

  Kind kind = Kind::kOperator;
  const TracedOperator* op = nullptr;
  std::vector<Argument> arguments;
  std::vector<int> inputs;
  std::vector<int> results;
  std::vector<std::size_t> written;  // positions among the inputs

  std::vector<bool> requires_grad;  // of each input
  bool grad_enabled = false;
  bool is_view = false;  // it only made views of its inputs
  bool is_random = false;
  std::optional<PointwiseTypes> types;  // if it is pointwise and can be fused
};

// For a pointwise call with these inputs. The result points to them.
std::vector<PointwiseArgument> pointwise_arguments(const Call& call, TensorList inputs);

// A flag, and the value that the function found in it.
struct Assumption {
  std::shared_ptr<const bool> flag;
  bool value;
};

// Some of the outputs: a bit for each of the first 64.
using Outputs = std::uint64_t;

constexpr Outputs output_bit(std::size_t output) { return output < 64 ? Outputs{1} << output : 0; }

// How one input is differentiated. The first two are values, or kNone.
struct Slope {
  int accumulator = kNone;
  int gradient = kNone;
  Outputs sources = 0;  // those whose gradients reach it
};

struct Trace {
  const Buffer& buffer_of(int value) const { return buffers[values[value].buffer]; }
  ListRef<Call> forward() const { return ListRef<Call>(calls).first(forward_calls); }
  ListRef<Call> backward() const { return ListRef<Call>(calls).drop_first(forward_calls); }

  std::vector<Buffer> buffers;
  std::vector<Value> values;
  std::vector<Call> calls;
  std::size_t forward_calls = 0;
  std::vector<Assumption> assumptions;

  std::vector<int> inputs;         // buffers: the defined arguments, then those captured
  std::vector<int> outputs;        // values
  std::vector<bool> follows_base;  // of each output, as in TensorImpl

  // Empty unless an output requires a gradient. One for each output, and one for each input.
  std::vector<int> incoming;
  std::vector<Slope> slopes;
};

}  // namespace tessera::internal::jit
