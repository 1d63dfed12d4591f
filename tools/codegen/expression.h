// A C++ expression from a YAML file. It is cut into tokens, not parsed: that is enough to know
// which arguments it reads and which operators it calls, and the compiler checks the rest.

#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tessera/tools/codegen/source_error.h"

namespace tessera::codegen {

struct Token {
  enum class Role : char {
    kOther,
    kVariable,
    kMetadata,  // a variable of which only sizes, dtype and the like are read
    kCall,
    kSymbol,  // arithmetic; `name` is its operator
    kNeeds,   // the whole of `needs(name)`
  };

  Role role;
  std::string text;
  std::string name;
};

struct Expression {
  static Expression parse(std::string_view text, const Location& where);

  std::set<std::string> names(Token::Role role) const;

  // Whether the whole expression is one call of an operator.
  bool is_single_call() const;

  // The text, with each token as `spell` gives it.
  std::string render(const std::function<std::string(const Token&)>& spell) const;

  Location where;
  std::vector<Token> tokens;
};

}  // namespace tessera::codegen
