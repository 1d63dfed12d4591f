// Connecting the names in a family to the other families, in two steps, since families refer to
// each other in cycles: every family is declared before any is resolved.

#pragma once

#include <set>
#include <string>

#include "tessera/tools/codegen/family.h"
#include "tessera/tools/codegen/index.h"

namespace tessera::codegen {

// Enters the family's operators and enums in `index`, which must not have them yet.
void declare(const Family& family, Index& index);

// Checks types and defaults, reads the derivatives, checks every expression, and enters what each
// operator uses.
void resolve(Family& family, const Item& derivatives, Index& index);

// The operators that the expressions of `op` call.
std::set<std::string> called_operators(const Operator& op, const Index& index);

// The functions of core that an expression may call.
bool is_builtin(const std::string& function);

}  // namespace tessera::codegen
