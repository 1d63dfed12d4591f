// References: plain implementations that say what an operator should return.
//
//   Array reference_t(const Call& call) {
//     const Array x = call.array("input");
//     return generate({x.size(1), x.size(0)}, x.dtype(), [&](IntList at) { return x(at[1], at[0]);
//     });
//   }

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tessera/core/subscript.h"
#include "tessera/tests/harness/array.h"

namespace tessera::internal::by_name {
struct BoundCall;
}

namespace tessera::harness {

// The arguments of a call, by the names in its schema, with defaults filled in.
class Call {
 public:
  explicit Call(const internal::by_name::BoundCall& bound) : bound_(&bound) {}

  // Whether this overload has the parameter, and its argument is not None.
  bool has(std::string_view name) const;

  // Whether the argument is a list of integers, where another overload takes a single one.
  bool is_list(std::string_view name) const;

  Array array(std::string_view name) const;  // of a tensor or a number
  std::vector<Array> arrays(std::string_view name) const;
  SubscriptList subscripts(std::string_view name) const;
  Scalar scalar(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;
  double real(std::string_view name) const;
  bool flag(std::string_view name) const;
  Ints ints(std::string_view name) const;         // empty for None
  Floats floats(std::string_view name) const;     // empty for None
  std::string text(std::string_view name) const;  // an enum's value, as in "bilinear"
  DType dtype(std::string_view name, DType if_none = DType::kFloat32) const;

  // The arguments of all `Tensor` and `Tensor|Scalar` parameters, apart from None.
  std::vector<Array> operands() const;

 private:
  const internal::by_name::BoundCall* bound_;
};

// One array or several, each with the shape and dtype of its result and with exact elements.
struct Results {
  // NOLINTBEGIN(google-explicit-constructor): a reference returns either.
  Results(Array array);
  Results(std::vector<Array> several);
  // NOLINTEND(google-explicit-constructor)

  std::vector<Array> arrays;
};

using Reference = std::function<Results(const Call& call)>;

enum class ResultType : std::uint8_t {
  kPromoted,    // that of the operands
  kToFloating,  // the same, but float32 for integers
  kBool,
};

// The operands of a call as a pointwise operator sees them: rounded to their common dtype, except
// that a number keeps the precision of the arithmetic.
std::vector<Array> promoted_operands(const Call& call, ResultType type = ResultType::kPromoted);

// The reference of a pointwise operator that has one or two operands and no options.
Reference elementwise(std::function<Real(Real)> f, ResultType type = ResultType::kPromoted);
Reference elementwise(std::function<Real(Real, Real)> f, ResultType type = ResultType::kPromoted);

}  // namespace tessera::harness
