// The loops behind pass.h. They read one dtype, compute in float32 or float64, and write another.

#pragma once

#include <cstddef>
#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/ops/resize/axis_map.h"

namespace tessera::internal::resize {

// Makes `count` runs of `length` elements, each the weighted sum of a span of runs of `from`.
struct BlendArgs {
  const std::byte* from;  // at the run numbered `first_source`
  std::int64_t from_stride;
  std::int64_t first_source;
  std::byte* to;
  std::int64_t to_stride;
  const Span* spans;
  const std::byte* weights;
  std::int64_t weights_stride;  // all strides are in bytes
  std::int64_t count;
  std::int64_t length;
  bool prefetch;  // whether `from` may be outside the cache
  bool stream;    // then each run of `to` is whole cache lines
};

// As many rows as the widest vector has lanes.
inline constexpr int kBatchRows = 16;

// Rows and where their results go. The entries from `count` on repeat the last row.
struct RowBatch {
  const std::byte* from[kBatchRows];
  std::byte* to[kBatchRows];
  int count;
  std::int64_t later;  // how many rows the batches after this one have
};

// See lane_windows.h. The last vector of a row of results may overlap the one before.
struct Windows {
  const std::int64_t* starts;  // for each vector of results, in elements of the source
  const void* vectors;         // for each: the permutation, and then the weights of each tap
  std::int64_t taps;
  std::int64_t channels;
  std::int64_t length;  // of a row of results, in elements
  bool wide;            // whether a window is two vectors
};

struct PassKernels {
  int lanes;
  int wide_permute_cost;  // that of a permute of one vector being 1
  void (*blend)(const BlendArgs& args);
  void (*blend_windows)(const RowBatch& batch, const Windows& windows);
  // Between the rows of a batch and a matrix [length, width], `width` being a multiple of `lanes`.
  void (*interleave)(const RowBatch& batch, std::int64_t length, int width, std::byte* matrix);
  void (*deinterleave)(const RowBatch& batch, std::int64_t length, int width,
                       const std::byte* matrix);
};

// The dtypes are equal, or one of them is float32 and the other narrower.
template <typename Isa>
const PassKernels& pass_kernels_cpu(Isa, DType from, DType to);

}  // namespace tessera::internal::resize
