#include "tessera/jit/internal/identities.h"

#include <cstddef>
#include <string_view>
#include <utility>

namespace tessera::internal::jit {

int add_unless_identity(Terms& terms, Term term, bool is_gradient) {
  const std::string_view name = term.name();
  const std::vector<int>& operands = term.operands;
  const auto is = [&](std::size_t position, int number) {
    return operands[position] == terms.constant(number, term.compute);
  };
  if ((name == "mul" || name == "true_divide") && is(1, 1)) return operands[0];
  if (name == "mul" && is(0, 1)) return operands[1];
  const bool ignores_zeros = is_gradient || !is_floating_point(term.compute);
  if (ignores_zeros && (name == "add" || name == "sub") && is(2, 1)) {
    if (is(1, 0)) return operands[0];
    if (name == "add" && is(0, 0)) return operands[1];
  }
  return terms.add(std::move(term));
}

}  // namespace tessera::internal::jit
