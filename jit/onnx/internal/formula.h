// Explains a number that differs between traces by the sizes that the program could have read.
//
// The search goes from simple formulas to less simple ones, and sees only some of the traces. The
// first formula that fits those must then hold in the others.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "tessera/jit/onnx/internal/trace.h"

namespace tessera::internal::onnx {

// Whether both are the same kind of number, with the same bits.
bool is_same_number(Scalar a, Scalar b);

struct Formula {
  enum class Kind : std::uint8_t {
    kAffine,     // a x + b
    kAtMost,     // min(a x + b, c)
    kAtLeast,    // max(a x + b, c)
    kRemainder,  // (a x + b) mod q + c
    kQuotient,   // floor((a x + b) / q) k + c
    kReal,       // k (slope x + intercept)^power, where k is 1 or -1
  };

  // A few sizes may fit such a formula by chance.
  bool is_piecewise() const { return kind != Kind::kAffine && kind != Kind::kReal; }

  // x is the product of these sizes, plus `sign` times the size `added`.
  std::vector<std::size_t> factors = {};
  std::size_t added = 0;
  std::int64_t sign = 0;

  Kind kind = Kind::kAffine;
  std::int64_t a = 1;
  std::int64_t b = 0;
  std::int64_t c = 0;
  std::int64_t q = 1;
  std::int64_t k = 1;
  double slope = 1;
  double intercept = 0;
  double power = 1;  // 1, -1, 1/2 or -1/2
};

// Each of `sizes`, the likeliest first, and `numbers` have an entry for each trace. The search sees
// the first `fitted` of them.
std::optional<Formula> find_formula(const std::vector<Ints>& sizes,
                                    const std::vector<Scalar>& numbers, std::size_t fitted);

}  // namespace tessera::internal::onnx
