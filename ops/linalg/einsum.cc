#include <optional>
#include <string_view>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/promotion.h"
#include "tessera/ops/linalg/einsum.gen.h"
#include "tessera/ops/linalg/einsum_equation.h"
#include "tessera/ops/linalg/einsum_order.h"
#include "tessera/ops/linalg/einsum_term.h"
#include "tessera/ops/to.h"
#include "tessera/ops/view.h"

namespace tessera::internal {
namespace einstein {
namespace {

Tensor rearrange(const Tensor& operand, const Equation& equation) {
  const LabelSet kept = set_of(equation.result);
  const Term term = sum_except(make_term(operand, equation.operands[0]), kept, std::nullopt);
  const Tensor result = arrange(term, equation.result);
  if (result.is_same(operand)) return view(result, result.sizes());
  // A sum of one element has the dtype of any other sum.
  const bool sums = (set_of(equation.operands[0]) & ~kept).any();
  return sums && !result.is_floating_point() ? to(result, DType::kInt64) : result;
}

Tensor contract(TensorList operands, const Equation& equation) {
  const LabelSet result = set_of(equation.result);
  std::vector<Term> terms;
  LabelSet seen = result;
  LabelSet shared = result;  // the labels that two terms have, or the result
  for (std::size_t i = 0; i < operands.size(); ++i) {
    terms.push_back(make_term(operands[i], equation.operands[i]));
    shared |= seen & set_of(terms[i].labels);
    seen |= set_of(terms[i].labels);
  }
  DType dtype = result_type(operands);
  if ((seen & ~shared).any() && !is_floating_point(dtype)) dtype = DType::kInt64;
  check(dtype != DType::kBool || seen == result,
        "operands must have a numeric dtype for their products to be summed, got bool");

  std::vector<LabelSet> sets;
  for (Term& term : terms) {
    term = sum_except(term, shared, dtype);
    term.tensor = to(term.tensor, dtype);
    sets.push_back(set_of(term.labels));
  }
  while (terms.size() > 1) {
    const auto [first, second, kept] = choose_pair(sets, result, equation.sizes);
    terms[first] = multiply(terms[first], terms[second], kept, equation.result);
    sets[first] = kept;
    terms.erase(terms.begin() + second);
    sets.erase(sets.begin() + second);
  }
  return arrange(terms[0], equation.result);
}

}  // namespace
}  // namespace einstein

Tensor einsum_composite(std::string_view equation, TensorList operands) {
  const einstein::Equation read = einstein::read_equation(equation, operands);
  return operands.size() == 1 ? einstein::rearrange(operands[0], read)
                              : einstein::contract(operands, read);
}

}  // namespace tessera::internal
