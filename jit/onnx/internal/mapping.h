// How an operator becomes ONNX nodes. Each family has a table in mappings/.
//
//   {"leaky_relu", [](const Call& c) {
//      return node("LeakyRelu", {c.wide("input")}, {{"alpha", c.real("negative_slope")}});
//    }},
//
// A mapping serves the in-place and out forms too. The call has run, so its arguments are valid.
// Its results are cast to the dtypes that it gave, and a mapping never sees bfloat16, only float32
// in its place. A composite needs a mapping only if its parts would not do.

#pragma once

#include <string_view>
#include <vector>

#include "tessera/core/list.h"

namespace tessera::internal::onnx {

class Call;
class Value;

struct Mapping {
  constexpr Mapping(std::string_view name, Value (*function)(const Call&))
      : key(name), one(function) {}
  constexpr Mapping(std::string_view name, std::vector<Value> (*function)(const Call&))
      : key(name), several(function) {}

  std::string_view key;  // of the schema: "max.dim"
  Value (*one)(const Call&) = nullptr;
  std::vector<Value> (*several)(const Call&) = nullptr;
};

using Mappings = ListRef<Mapping>;

// Null if there is none.
const Mapping* find_mapping(std::string_view key);

Mappings activation_mappings();
Mappings attention_mappings();
Mappings binary_mappings();
Mappings convolution_mappings();
Mappings copy_mappings();
Mappings creation_mappings();
Mappings indexing_mappings();
Mappings linalg_mappings();
Mappings normalization_mappings();
Mappings pooling_mappings();
Mappings recurrent_mappings();
Mappings reduction_mappings();
Mappings resize_mappings();
Mappings sequence_mappings();
Mappings subscript_mappings();
Mappings unary_mappings();
Mappings view_mappings();
Mappings warp_mappings();

}  // namespace tessera::internal::onnx
