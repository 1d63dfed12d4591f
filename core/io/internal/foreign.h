// Telling users what they have, when a file is not in the format that was asked for.

#pragma once

#include <string_view>

#include "tessera/core/io/internal/file.h"

namespace tessera::internal {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Whether the file starts as safetensors do: with a length below 4 GiB, and then a JSON object.
bool starts_like_safetensors(const InputFile& file);

// Throws an Error that says what the file seems to be instead of `format`, and what to do.
[[noreturn]] void fail_foreign(const InputFile& file, std::string_view format);

}  // namespace tessera::internal
