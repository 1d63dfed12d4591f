// Indexing one element at a time, through coordinates rather than strides.

#pragma once

#include "tessera/core/subscript.h"
#include "tessera/tests/harness/array.h"

namespace tessera::harness {

// For each element of `x[indices]`, its row-major place in an `x` of these sizes.
Array selected_places(const Ints& sizes, SubscriptList indices);

Array plain_index(const Array& input, SubscriptList indices);
Array plain_index_put(const Array& input, SubscriptList indices, const Array& values,
                      bool accumulate);

}  // namespace tessera::harness
