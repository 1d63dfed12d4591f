// The state of an optimiser, a scheduler or a loader as a TensorDict. Numbers are 0-dimensional
// tensors, and the key "version" holds the version of the layout (docs/training.md).

#pragma once

#include <cstdint>
#include <string>

#include "tessera/core/tensor_dict.h"

namespace tessera::internal {

// A state that holds only the version.
TensorDict new_state();

// A bool, an int64 or a float64.
template <typename Number>
Tensor state_number(Number value) {
  return tensor(value, {.dtype = dtype_of<Number>()});
}

// Takes a state apart. Throws for a version that it does not know, and for a key that is missing or
// holds something else.
class StateReader {
 public:
  explicit StateReader(TensorDict state);

  bool has(const std::string& key) const { return rest_.contains(key); }

  Tensor take(const std::string& key, IntList shape);

  template <typename Number>
  Number take_number(const std::string& key) {
    return take_scalar(key, dtype_of<Number>()).template item<Number>();
  }

  // Takes a count of steps or epochs: not negative, and small enough to go on counting from.
  std::int64_t take_count(const std::string& key);

  // Takes a number that must equal `expected`, since the state belongs to something that large.
  void take_size(const std::string& key, std::int64_t expected);

  // Throws if a key has not been taken.
  void finish() const;

 private:
  Tensor take_scalar(const std::string& key, DType dtype);

  TensorDict rest_;
};

}  // namespace tessera::internal
