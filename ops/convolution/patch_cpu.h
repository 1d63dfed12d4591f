// Copying a patch of an image to or from scratch space.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal::conv {

// In Patch::slice_offsets, a slice that lies outside its volume and is skipped.
inline constexpr std::int64_t kNoSlice = -1;

// Channels by rows by slices by columns. A slice is one depth of one image.
struct Patch {
  [[gnu::always_inline]] std::int64_t slice_offset(std::int64_t slice) const {
    return slice_offsets != nullptr ? slice_offsets[slice] : slice * slice_stride;
  }

  void* data;
  DType dtype;
  std::int64_t channel_stride;
  std::int64_t row_stride;
  std::int64_t col_stride;
  std::int64_t slice_stride = 0;
  const std::int64_t* slice_offsets = nullptr;  // instead of the stride
};

struct PatchCopy {
  Patch to;
  Patch from;
  std::int64_t channels;
  std::int64_t rows;
  std::int64_t slices;
  std::int64_t cols;
  // Whether zeros may be written for up to a vector past each contiguous run of `to`. The runs of
  // a channel are written in the order of rows, slices and columns.
  bool may_overrun = false;
  // If not zero, `from` holds the even columns, and the odd ones are this much further on. The
  // columns of both patches are then contiguous.
  std::int64_t odd_columns = 0;
};

// Both patches have the same dtype, of 4 or 8 bytes.
template <typename Isa>
void copy_patch_cpu(Isa, const PatchCopy& copy);

}  // namespace tessera::internal::conv
