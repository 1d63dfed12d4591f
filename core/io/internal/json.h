// JSON as a stream of values, so that reading a large or hostile text builds no tree.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "absl/functional/function_ref.h"

#include "tessera/core/list.h"

namespace tessera::internal {

struct JsonObject {};
struct JsonArray {};

// An integer that int64 cannot hold is a double.
using JsonValue = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string_view,
                               JsonObject, JsonArray>;

// The keys that lead to a value. An element of an array has the key "".
using JsonPath = ListRef<std::string>;

// Calls `visit` for every value in order, for an object or array before its members. Throws an
// Error that starts with `subject` if `text` is not JSON, or nests more than 32 deep.
void walk_json(std::string_view text, std::string_view subject,
               absl::FunctionRef<void(JsonPath path, const JsonValue& value)> visit);

// `text` as a JSON string. Throws if it is not UTF-8.
std::string json_quoted(std::string_view text);

}  // namespace tessera::internal
