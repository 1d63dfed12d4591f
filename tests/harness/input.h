// Tensor arguments of samples, described so that they can be made in any dtype. The same
// description always gives the same elements, and no operator takes part in making them.
//
//   uniform({3, 4})                 uniform({3, 4}, 0.5, 2)          literal({{1, 2}, {3, kInf}})
//   indices({5}, 3)                 mask({3, 1})                     uniform({}).as(DType::kInt32)

#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "tessera/core/tensor.h"
#include "tessera/tests/harness/array.h"

namespace tessera::harness {

class Input {
 public:
  struct Description;

  explicit Input(Description description);
  Input(const Input& other);
  Input& operator=(const Input& other);
  ~Input();

  // Keeps this dtype, whichever the sample is run in.
  Input as(DType dtype) const;

  // Never requires a gradient.
  Input constant() const;

  // Passes each element through `f` before it is rounded, to avoid a pole or to make ties.
  Input mapped(const std::function<Real(Real)>& f) const;

  // A contiguous tensor. Elements that an integer dtype cannot hold saturate, and NaN becomes 0.
  // Inputs with different seeds get different random elements.
  Tensor make(DType dtype = DType::kFloat32, std::uint64_t seed = 0) const;

  bool has_fixed_dtype() const;
  bool is_constant() const;

 private:
  std::shared_ptr<const Description> description_;
};

// Random elements in [low, high]. An integer dtype gets the integers of that range that it holds.
Input uniform(IntList sizes, double low = -4, double high = 4);

// Random int64 elements in [0, count).
Input indices(IntList sizes, std::int64_t count);

// Random bools.
Input mask(IntList sizes);

// The elements of a number or of nested braces.
Input literal(const internal::Literal& elements);

// The element at each index is `element(index)`, which is called at once.
Input computed(IntList sizes, absl::FunctionRef<Real(IntList index)> element);

// The exact elements of a number or of nested braces.
Array to_array(const internal::Literal& elements);

}  // namespace tessera::harness
