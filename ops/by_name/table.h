// Calling operators by name, for the Python bridge and the generic tests. Programs that call
// operators directly link none of this.
//
//   Value y = call(find(all_operators(), "gelu"), {x}, {{"approximate", "tanh"}});

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tessera/core/list.h"
#include "tessera/ops/by_name/value.h"

namespace tessera::internal::by_name {

// The types of a schema. Enums and dtypes are kString with choices.
enum class Type : std::uint8_t {
  kTensor,
  kTensorOrScalar,
  kTensorList,
  kSubscriptList,
  kInt,
  kFloat,
  kBool,
  kScalar,
  kIntList,
  kFloatList,
  kString,
  kDevice,
  kGenerator,
};

struct Parameter {
  std::string_view name;
  Type type;
  bool optional = false;                   // accepts None
  Value (*default_value)() = nullptr;      // null if the parameter is required
  ListRef<std::string_view> choices = {};  // the strings of an enum or dtype
};

enum class Form : std::uint8_t { kPlain, kInPlace, kOut };

// One form of one overload.
struct Entry {
  std::string_view name;       // "add", "add_" or "add_out", whose first parameter is `out`
  std::string_view base_name;  // that of its header and label: "add" for all three
  std::string_view schema;
  Form form;
  bool is_internal;
  bool is_differentiable;
  bool is_view;
  ListRef<Parameter> parameters;
  Value (*invoke)(const Value* arguments);  // takes what `bind` returns
};

// Entries of one name are adjacent.
using Table = ListRef<Entry>;

// Every operator, from //ops/by_name. One family's table is `<family>_operators()`, from
// //ops:<family>.table and "tessera/ops/<family>/table.gen.h".
Table all_operators();

// The overloads of `name`. Throws if there are none.
Table find(Table table, std::string_view name);

struct Keyword {
  std::string name;
  Value value;
};

// A call with its overload chosen: one argument per parameter, defaults filled in. A single number
// for a list has become a list, integers for a `float` or `float[]` have become reals, and integers
// or tensors for a `Subscript[]` have become Subscripts.
struct BoundCall {
  Value invoke() const { return entry->invoke(arguments.data()); }

  // The argument for the parameter `name`. Throws if there is no such parameter.
  const Value& operator[](std::string_view name) const;

  const Entry* entry;
  std::vector<Value> arguments;
};

// Picks the first of `overloads` that the arguments fit, or throws an Error that says why none
// does. Any parameter may be given by position or by name.
BoundCall bind(Table overloads, ListRef<Value> positional, ListRef<Keyword> keywords = {});

inline Value call(Table overloads, ListRef<Value> positional, ListRef<Keyword> keywords = {}) {
  return bind(overloads, positional, keywords).invoke();
}

}  // namespace tessera::internal::by_name
