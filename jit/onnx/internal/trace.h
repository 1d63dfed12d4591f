// One run of a function, as operator calls on values that never change. Writes and views have been
// turned into such calls too (aliases.h).

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera::internal::onnx {

using Ints = std::vector<std::int64_t>;

// An undefined tensor, or an input that a node leaves out.
inline constexpr int kNoValue = -1;

// The keys of steps that are not operators.
inline constexpr std::string_view kWeightKey = "$weight";        // `Step::tensor`, captured
inline constexpr std::string_view kConstantKey = "$constant";    // the same, or "elements"
inline constexpr std::string_view kPositionsKey = "$positions";  // 0, 1, ... shaped like "input"
inline constexpr std::string_view kPutKey = "$put";  // "input" with "values" at "positions"
inline constexpr std::string_view kReshapeAsKey = "$reshape_as";  // "input" shaped like "other"

struct TracedValue {
  DType dtype;
  Ints sizes;
  bool is_number = false;  // a C++ number, which ranks lowest in type promotion
  bool reads_inputs = false;
};

// Every type of parameter is some values, some numbers and a text. Subscripts have a letter each in
// the text: (i)nteger, (s)lice with three numbers, (n)ew axis, (e)llipsis, (b)ool or (a)rray.
struct Argument {
  std::string_view name;
  std::vector<int> values = {};
  std::vector<Scalar> numbers = {};
  std::string text = {};
};

struct Step {
  const Argument* find(std::string_view name) const {
    for (const Argument& argument : arguments) {
      if (argument.name == name) return &argument;
    }
    return nullptr;
  }

  std::string_view key;     // of the schema: "max.dim"
  std::string_view caller;  // the operator that the program called, which this may be a part of
  std::vector<Argument> arguments = {};
  std::vector<int> results = {};
  Tensor tensor = {};
  bool is_sized_by_inputs = false;  // by their values, as `nonzero` of one is
};

struct Trace {
  int add_value(const Tensor& like) {
    values.push_back({.dtype = like.dtype(), .sizes = like.sizes().to_vector()});
    return static_cast<int>(values.size()) - 1;
  }

  std::vector<TracedValue> values;  // the inputs come first
  std::vector<Step> steps;
  std::vector<int> outputs;
};

// Whether two tensors are the same elements in the same memory.
inline bool is_same_view(const Tensor& a, const Tensor& b) {
  return impl_of(a).data == impl_of(b).data && a.dtype() == b.dtype() && a.sizes() == b.sizes() &&
         a.strides() == b.strides();
}

}  // namespace tessera::internal::onnx
