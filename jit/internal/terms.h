// Elementwise expressions. A term has a value at each position of some shape, which its user knows.
// Equal terms have equal numbers, so a common subexpression is computed once.

#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

#include "tessera/jit/internal/trace.h"

namespace tessera::internal::jit {

struct Term {
  enum class Kind : std::uint8_t { kConstant, kLoad, kCast, kApply, kDropout };

  friend std::strong_ordering operator<=>(const Term&, const Term&) = default;

  bool is_computed() const { return !operands.empty(); }
  Layout layout_over(IntList shape) const { return {offset, dims_of(shape), strides}; }

  // That of the operator that it applies, in the plain form.
  std::string_view name() const;

  // Of one element, in units of copying one.
  std::int64_t cost() const;

  // Whether its own operator costs more than a store and a load would.
  bool is_costly() const;

  Kind kind = Kind::kConstant;
  DType dtype = DType::kFloat32;
  std::vector<int> operands = {};

  // A constant, or the probability of dropout as a float64.
  std::uint64_t bits = 0;

  // What a load reads, as it was after so many writes. For dropout: the key, and the number of each
  // element's coin.
  int block = kNone;
  int version = 0;
  std::int64_t offset = 0;
  Dims strides = {};

  const TracedOperator* op = nullptr;
  DType compute = DType::kFloat32;
};

class Terms {
 public:
  // The reference stays valid.
  const Term& operator[](int number) const { return *terms_[number]; }

  // The longest chain of operands.
  int depth(int number) const { return depths_[number]; }

  int add(Term term);
  int constant(Scalar value, DType dtype);
  int constant(const void* element, DType dtype);
  int load(int block, int version, const Layout& layout, DType dtype);
  int cast(int operand, DType dtype);

  // `roots` and all that they use, each once and after its operands.
  std::vector<int> closure(ListRef<int> roots) const;

  // Rebuilds `root` from the leaves up. `change` gets each term with its operands already changed.
  int rewrite(int root, absl::FunctionRef<int(Term)> change) const;

  // The same values, at the positions of a view that is placed in the term's shape.
  int reindex(int root, const Placement& placement);

 private:
  std::map<Term, int> numbers_;
  std::vector<const Term*> terms_;
  std::vector<int> depths_;
};

}  // namespace tessera::internal::jit
