// The stable order of 32-bit keys.

#pragma once

#include <cstdint>

namespace tessera::internal {

// The elements of one line that are worth handing to another thread.
inline constexpr std::int64_t kSortGrain = 32768;

// For each of `lines` rows of `length` keys, writes to that row of `order` their positions, from
// that of the smallest key on. Threads share a long row.
void order_keys(std::int64_t* order, const std::int32_t* keys, std::int64_t lines,
                std::int64_t length);

}  // namespace tessera::internal
