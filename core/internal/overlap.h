// Whether tensors share memory. Addresses are compared, not storages: two from_blob calls can wrap
// the same memory.

#pragma once

#include <string_view>

#include "tessera/core/tensor.h"

namespace tessera::internal {

// Whether two elements of the layout are at one address, as in an expanded tensor.
bool overlaps_itself(IntList sizes, IntList strides);

// Throws, naming the argument, if `output` overlaps itself and so cannot be written.
void check_no_self_overlap(const Tensor& output, std::string_view name);

// Throws, naming the argument, if `output` overlaps itself or its memory is read-only. Everything
// that writes to a caller's tensor asks this first.
void check_writable(const Tensor& output, std::string_view name);

// Whether the address ranges of the two intersect. If not, they share no element.
bool may_overlap(const Tensor& a, const Tensor& b);

// Whether writing `output` element by element could change an element of `input`, which broadcasts
// to it, before that is read.
bool write_may_clobber(const Tensor& output, const Tensor& input);

}  // namespace tessera::internal
