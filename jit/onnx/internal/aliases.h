// Gives views and writes their meaning in a trace of values that never change.
//
// A write gives its target a new value, and so each tensor that the target is a view of. Any other
// view of those notices at its next use, and is taken from the new value again.

#pragma once

#include <cstddef>
#include <memory>

#include "tessera/jit/onnx/internal/trace.h"

namespace tessera::internal::onnx {

// What a tensor holds now. Tensors that are the same elements in the same shape may share one.
struct Alias {
  // Which argument of which step a view was taken of, and which result it is.
  struct Origin {
    std::size_t step;
    std::size_t argument;
    std::size_t item;
    std::size_t result;
  };

  const Alias& root() const { return parent ? parent->root() : *this; }

  int value = kNoValue;
  Tensor weight = {};  // if it was captured
  std::shared_ptr<Alias> parent = nullptr;
  int parent_value = kNoValue;  // that `value` is a view of
  Origin origin = {};
};

// Appends `step`, whose results are in `trace.values` already.
void append_step(Trace& trace, Step step);

// These add what steps they need to `trace`.
int read_alias(Trace& trace, Alias& alias);
void write_alias(Trace& trace, Alias& alias, int value);

}  // namespace tessera::internal::onnx
