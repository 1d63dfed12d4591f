// A schema: "sum.overload(Tensor input, int[]? dim=None, *, bool keepdim=False) -> Tensor".

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tessera/tools/codegen/source_error.h"
#include "tessera/tools/codegen/type.h"

namespace tessera::codegen {

struct Parameter {
  friend bool operator==(const Parameter&, const Parameter&) = default;

  Type type;
  std::string name;
  std::string default_text;  // as in the schema; empty if the parameter is required
  std::string cpp_default;   // filled in by `resolve`
};

using Parameters = std::vector<Parameter>;

enum class Returns : char { kTensor, kTensorList, kBool, kStruct };

struct Schema {
  static Schema parse(std::string_view text, const Location& where);

  // "name" or "name.overload".
  std::string key() const { return overload.empty() ? name : name + "." + overload; }

  bool mutates() const { return name.ends_with('_'); }

  // Positional ones, then options.
  Parameters parameters() const;
  const Parameter* find(std::string_view parameter) const;

  // The schema under another name, with `first` before its parameters.
  std::string spell(std::string_view as, std::string_view first = "") const;

  std::string name;
  std::string overload;
  Parameters positional;
  Parameters options;
  Returns returns = Returns::kTensor;
  std::vector<std::string> results;  // {"result"} for one tensor
  std::string signature;             // all that follows the opening parenthesis
};

}  // namespace tessera::codegen
