// Spelling names, and wrapping text.

#pragma once

#include <string>
#include <string_view>

namespace tessera::codegen {

// Lower-case letters, digits and underscores, starting with a letter.
bool is_snake_case(std::string_view name);

// Letters and digits, starting with a capital.
bool is_pascal_case(std::string_view name);

// "grid_sample" and "nearest-exact" give "GridSample" and "NearestExact".
std::string pascal_case(std::string_view name);

// "GeluMode" gives "gelu_mode".
std::string snake_case(std::string_view name);

// `text` as a C++ comment. Lines that are too long are wrapped.
std::string as_comment(std::string_view text);

}  // namespace tessera::codegen
