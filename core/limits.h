// The limits of a tensor. Going past one is an Error.

#pragma once

#include <cstdint>

namespace tessera {

// The most dimensions that a tensor may have.
inline constexpr std::int64_t kMaxDims = 64;

// The most bytes that a tensor's elements may take or span, so that offsets never overflow.
inline constexpr std::int64_t kMaxTensorBytes = std::int64_t{1} << 62;

}  // namespace tessera
