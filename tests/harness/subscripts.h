// A sample's argument for a `Subscript[]`: `subscripts({0, Slice(1), kNewAxis, indices({5}, 3)})`.

#pragma once

#include <initializer_list>
#include <optional>
#include <type_traits>

#include "tessera/core/subscript.h"
#include "tessera/tests/harness/record.h"

namespace tessera::harness {

// A subscript, or the description of an array.
struct SampleSubscript {
  // NOLINTBEGIN(google-explicit-constructor): stands for any of these in a list of subscripts.
  template <typename Item>
    requires std::is_convertible_v<Item, Subscript>
  SampleSubscript(const Item& item) : subscript(item) {}
  SampleSubscript(const Input& input);
  // NOLINTEND(google-explicit-constructor)

  Subscript subscript;
  std::optional<Input> array;
};

Argument subscripts(std::initializer_list<SampleSubscript> items);

}  // namespace tessera::harness
