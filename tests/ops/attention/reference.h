// Both attention operators without dropout, one weight at a time.

#pragma once

#include "tessera/tests/harness/reference.h"

namespace tessera::harness {

Array reference_scaled_dot_product_attention(const Call& call);

// With `need_weights`.
Results reference_multi_head_attention(const Call& call);

}  // namespace tessera::harness
