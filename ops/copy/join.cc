// cat and stack. Both copy each tensor into a view of the result, or if that would take many passes
// over it, write it from end to end.

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/limits.h"
#include "tessera/core/threads.h"
#include "tessera/ops/copy/join.gen.h"
#include "tessera/ops/copy/join_gpu.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/view/layout.h"

namespace tessera::internal {
namespace {

// Smaller pieces gain little from threads of their own, so the threads share the list instead.
constexpr std::int64_t kLargePiece = 4 * kGrainElements;

// Setting up one copy takes about as long as copying this many elements.
constexpr std::int64_t kSetUpCost = 512;

// A tensor's part of a slab repays setting up its copy, and is transposed in whole cache lines.
constexpr std::int64_t kSlabPiece = 8 * kSetUpCost;
constexpr std::int64_t kTransposedSlab = 16;

// Where the pieces interleave, threads that each took some would fight over cache lines. So they
// take slabs of the slowest dimension instead, if all pieces span it and it is long enough.
template <typename Place>
bool copy_in_slabs(const Tensor& result, TensorList tensors, const Place& place) {
  const Tensor first = place(0);
  std::int64_t dim = 0;
  const auto spans = [&] { return first.size(dim) * first.stride(dim) == result.numel(); };
  while (dim < first.dim() && (first.size(dim) == 1 || !spans())) ++dim;
  if (dim == first.dim() || first.numel() == result.numel()) return false;

  const std::int64_t size = first.size(dim);
  const std::int64_t unit = tensors[0].stride(dim) == 1 ? kTransposedSlab : 1;
  const std::int64_t length =
      ceil_div(kSlabPiece * std::ssize(tensors), first.stride(dim) * unit) * unit;
  const std::int64_t threads = get_num_threads();
  if (size / length < threads) return false;
  const std::int64_t slabs = size / length / threads * threads;
  parallel_for(size, ceil_div(size, slabs), [&](std::int64_t begin, std::int64_t end) {
    const auto slab = [&](const Tensor& x) {
      DimVector sizes = to_dims(x.sizes());
      sizes[dim] = end - begin;
      return make_alias(x, sizes, x.strides(), x.storage_offset() + begin * x.stride(dim));
    };
    for (std::int64_t i = 0; i < std::ssize(tensors); ++i) {
      if (tensors[i].numel() > 0) copy_elements(slab(place(i)), slab(tensors[i]));
    }
  });
  return true;
}

// `place(i)` is the view of `result` for `tensors[i]`.
template <typename Place>
void copy_pieces(const Tensor& result, TensorList tensors, const Place& place) {
  if (result.is_cuda()) return cuda::copy_together(tensors, place);
  const std::int64_t count = std::ssize(tensors);
  const std::int64_t average = result.numel() / count;
  const bool shares_list = average < kLargePiece && result.numel() > kGrainElements;
  if (shares_list && copy_in_slabs(result, tensors, place)) return;
  const std::int64_t grain = average >= kLargePiece ? count : grain_for(average + kSetUpCost);
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) copy_elements(place(i), tensors[i]);
  });
}

// A band of the result stays in the first-level cache while each tensor writes its part.
constexpr std::int64_t kBandBytes = 16 << 10;

// The shortest part of a band that is worth a call.
constexpr std::int64_t kShortestPart = 256;

// The dense `result` as a matrix, whose rows hold all that lies from the joined dimension inwards.
// If the tensors are laid out alike, each is a block of `width(i)` of its columns.
template <typename Width>
bool join_in_bands(const Tensor& result, TensorList tensors, MemoryFormat format, std::int64_t cols,
                   const Width& width) {
  const DType dtype = result.dtype();
  const auto is_alike = [&](const Tensor& x) {
    return x.dtype() == dtype && has_format(x, format);
  };
  if (result.is_cuda() || result.numel() == 0 || cols > kLargePiece || cols == result.numel() ||
      !std::ranges::all_of(tensors, is_alike)) {
    return false;
  }
  const std::int64_t size = size_of(dtype);
  const std::int64_t band =
      ceil_div(std::max(kBandBytes / size, kShortestPart * std::ssize(tensors)), cols);
  const auto copy_band = [&](std::int64_t row, std::int64_t height) {
    std::byte* to = static_cast<std::byte*>(result.data_ptr()) + row * cols * size;
    for (std::int64_t i = 0; i < std::ssize(tensors); ++i) {
      const std::int64_t bytes = width(i) * size;
      if (bytes == 0) continue;
      std::byte* const from = static_cast<std::byte*>(tensors[i].data_ptr()) + row * bytes;
      copy_tile({to, dtype, cols * size, size}, {from, dtype, bytes, size}, height, width(i));
      to += bytes;
    }
  };
  const std::int64_t rows = result.numel() / cols;
  parallel_for(rows, even_grain(rows, band * grain_for(band * cols / 2)),
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t row = begin; row < end; row += band) {
                   copy_band(row, std::min(band, end - row));
                 }
               });
  return true;
}

// Whether stacking at `dim` would transpose a small tensor in many tiny planes: of its fastest
// dimension, by the `inside` elements from `dim` inwards.
bool has_tiny_planes(const Tensor& tensor, std::int64_t dim, std::int64_t inside) {
  if (tensor.numel() == 0 || tensor.numel() >= kLargePiece) return false;
  for (std::int64_t d = 0; d < dim; ++d) {
    if (tensor.stride(d) == 1 && tensor.size(d) > 1 && inside > 1) {
      return tensor.size(d) * inside < kShortestPart;
    }
  }
  return false;
}

// Unlike in arithmetic, a 0-dimensional tensor counts in full.
DType joined_dtype(TensorList tensors) {
  check(!tensors.empty(), "tensors must not be empty");
  DType dtype = tensors[0].dtype();
  for (const Tensor& tensor : tensors) dtype = promote_types(dtype, tensor.dtype());
  return dtype;
}

MemoryFormat joined_format(TensorList tensors) {
  const MemoryFormat first = suggested_format(tensors[0]);
  const bool all_agree = std::ranges::all_of(tensors, [&](const Tensor& tensor) {
    return suggested_format(tensor) == first || has_format(tensor, first);
  });
  return all_agree ? first : MemoryFormat::kContiguousFormat;
}

bool agree_outside(IntList a, IntList b, std::int64_t dim) {
  return a.size() == b.size() && a.first(dim) == b.first(dim) &&
         a.drop_first(dim + 1) == b.drop_first(dim + 1);
}

}  // namespace

Tensor cat_composite(TensorList tensors, std::int64_t dim) {
  const DType dtype = joined_dtype(tensors);
  const auto is_placeholder = [](const Tensor& tensor) {
    return tensor.dim() == 1 && tensor.numel() == 0;
  };
  const Tensor* first = std::ranges::find_if_not(tensors, is_placeholder);
  if (first == tensors.end()) return cat_pieces(tensors, 0, DimVector(tensors.size()), dtype);

  const std::int64_t d = wrap_dim(dim, first->dim());
  std::vector<Tensor> pieces;
  DimVector lengths;
  std::int64_t total = 0;
  for (const Tensor& tensor : tensors) {
    const std::int64_t position = &tensor - tensors.begin();
    if (is_placeholder(tensor) && first->dim() != 1) continue;
    check(tensor.dim() > 0, "tensors[", position, "] must have at least one dimension; use stack");
    check(agree_outside(tensor.sizes(), first->sizes(), d), "tensors[", position,
          "] must have the shape ", first->sizes(), " of tensors[", first - tensors.begin(),
          "] except at dim ", dim, ", got ", tensor.sizes());
    check(tensor.size(d) <= kMaxTensorBytes - total, "the result is too long along dim ", dim);
    total += tensor.size(d);
    pieces.push_back(tensor);
    lengths.push_back(tensor.size(d));
  }
  return cat_pieces(pieces, d, lengths, dtype);
}

Tensor cat_pieces_kernel(TensorList tensors, std::int64_t dim, IntList lengths, DType dtype) {
  DimVector starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), std::int64_t{0});
  DimVector shape = to_dims(tensors[0].sizes());
  shape[dim] = starts.back() + lengths.back();
  const MemoryFormat format = joined_format(tensors);
  Tensor result =
      allocate_in_format(shape, format, {.dtype = dtype, .device = tensors[0].device()});
  const auto width = [&](std::int64_t i) { return lengths[i] * result.stride(dim); };
  if (join_in_bands(result, tensors, format, shape[dim] * result.stride(dim), width)) return result;
  copy_pieces(result, tensors, [&](std::int64_t i) {
    return make_alias(result, tensors[i].sizes(), result.strides(), starts[i] * result.stride(dim));
  });
  return result;
}

Tensor stack_kernel(TensorList tensors, std::int64_t dim) {
  const DType dtype = joined_dtype(tensors);
  const IntList piece = tensors[0].sizes();
  const std::int64_t d = wrap_dim(dim, tensors[0].dim() + 1);
  for (const Tensor& tensor : tensors) {
    check(tensor.sizes() == piece, "tensors[", &tensor - tensors.begin(), "] must have the shape ",
          piece, " of tensors[0], got ", tensor.sizes());
  }
  DimVector shape = to_dims(piece);
  shape.insert(shape.begin() + d, std::ssize(tensors));
  Tensor result = allocate(shape, {.dtype = dtype, .device = tensors[0].device()});
  const auto width = [&](std::int64_t /*i*/) { return result.stride(d); };
  if (join_in_bands(result, tensors, MemoryFormat::kContiguousFormat, shape[d] * width(0), width)) {
    return result;
  }
  if (!result.is_cuda() && has_tiny_planes(tensors[0], d, width(0))) {
    std::vector<Tensor> copies;
    for (const Tensor& tensor : tensors) copies.push_back(as_contiguous(tensor, dtype));
    if (join_in_bands(result, copies, MemoryFormat::kContiguousFormat, shape[d] * width(0),
                      width)) {
      return result;
    }
  }
  ViewLayout layout(result);
  layout.erase(d);
  copy_pieces(result, tensors, [&](std::int64_t i) {
    return make_alias(result, piece, layout.strides, i * result.stride(d));
  });
  return result;
}

}  // namespace tessera::internal
