// Finishing the sort of 64-bit elements, whose keys have lost their low bits.

#pragma once

#include <cstdint>

#include "tessera/ops/sequence/sort_key.h"

namespace tessera::internal {

// `values` are in the stable order of their shortened keys. Puts them, and `indices` with them, in
// that of their whole keys. T is double or std::int64_t.
template <typename T>
void refine_order(T* values, std::int64_t* indices, std::int64_t count, KeyFormat format);

}  // namespace tessera::internal
