// Axes are put in memory order and merged where they can be, and then folded one per pass
// (reduce_pass.h). Each pass leaves a dense array that is smaller by the length of a slice, so all
// but the first cost little, and together they form the tree that keeps long sums accurate.

#include "tessera/ops/reduction/reduce.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/join_axes.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/reduction/reduce_pass.h"

namespace tessera::internal {
namespace {

// A fastest axis of this length is folded first, even if another one is longer: its rows are long
// enough for vectors, and are read in the order of memory.
constexpr std::int64_t kLongRow = 64;

ReduceAxis axis_of(ListRef<const Tensor*> inputs, const ReducedShape& shape, std::int64_t dim) {
  ReduceAxis axis = {.size = shape.sizes()[dim], .reduced = shape.is_reduced(dim)};
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    TensorImpl& input = impl_of(*inputs[k]);
    const std::int64_t own = dim + input.dim - std::ssize(shape.sizes());
    if (own >= 0 && input.sizes()[own] != 1) {
      axis.strides[k] = input.strides()[own] * size_of(input.dtype);
    }
  }
  return axis;
}

// Returns the axes of more than one element, in the first input's order. `kept_dims` gets the
// numbers of those that are kept.
ReduceAxes sorted_axes(ListRef<const Tensor*> inputs, const ReducedShape& shape,
                       DimVector& kept_dims) {
  ReduceAxes axes;
  DimVector dims;
  for (std::int64_t dim = std::ssize(shape.sizes()) - 1; dim >= 0; --dim) {
    if (shape.sizes()[dim] == 1) continue;
    axes.push_back(axis_of(inputs, shape, dim));
    dims.push_back(dim);
    for (std::size_t i = axes.size() - 1; i > 0 && axes[i].is_faster_than(axes[i - 1], 0); --i) {
      std::swap(axes[i], axes[i - 1]);
      std::swap(dims[i], dims[i - 1]);
    }
  }
  for (const std::int64_t dim : dims) {
    if (!shape.is_reduced(dim)) kept_dims.push_back(dim);
  }
  return axes;
}

// Strides for a dense result whose dimensions are in the order of `dims`, fastest first.
DimVector result_strides(const ReducedShape& shape, const DimVector& dims) {
  DimVector all(shape.sizes().size(), 0);
  std::int64_t stride = 1;
  for (const std::int64_t dim : dims) {
    all[dim] = stride;
    stride *= shape.sizes()[dim];
  }
  DimVector strides;
  for (std::size_t dim = 0; dim < all.size(); ++dim) {
    if (shape.is_in_result(dim)) strides.push_back(all[dim]);
  }
  return strides;
}

// Removes and returns the axis to fold next. With none to reduce, that is one of a single element.
ReduceAxis take_folded_axis(ReduceAxes& axes) {
  const auto length = [](const ReduceAxis& axis) { return axis.reduced ? axis.size : -1; };
  auto* chosen = std::ranges::max_element(axes, {}, length);
  if (chosen == axes.end() || !chosen->reduced) return {};
  if (length(axes[0]) >= kLongRow) chosen = axes.begin();
  const ReduceAxis folded = *chosen;
  axes.erase(chosen);
  return folded;
}

// Writes `result` densely, in the order of the kept axes.
void reduce_axes(const Reducer& reducer, const ReduceInputs& inputs, ReduceAxes axes,
                 const Tensor& result) {
  join_axes(axes, [](const ReduceAxis& a, const ReduceAxis& b) { return a.reduced == b.reduced; });
  ReduceAxis folded = take_folded_axis(axes);
  // One element may have any strides. With these, the tiles of a pass can be stacked.
  if (folded.size == 1 && axes.size() > 1) folded.strides = axes[1].strides;
  if (axes.empty()) axes.push_back({});
  const ReducePass pass(reducer, inputs, folded, axes);
  if (pass.slices() == 1 && std::ranges::none_of(axes, &ReduceAxis::reduced)) {
    pass.run(result.data_ptr(), result.dtype(), /*last=*/true);
    return;
  }

  ReduceAxes remaining;
  std::int64_t bytes = size_of(reducer.dtype);
  const auto remain = [&](std::int64_t size, bool reduced) {
    if (size > 1) remaining.push_back({.size = size, .strides = {bytes}, .reduced = reduced});
    bytes *= size;
  };
  for (const ReduceAxis& axis : axes) remain(axis.size, axis.reduced);
  remain(pass.slices(), /*reduced=*/true);

  const Scratch partials(bytes);
  pass.run(partials.as<void>(), reducer.dtype, /*last=*/false);
  reduce_axes({.dtype = reducer.dtype, .fold = reducer.fold, .finish = reducer.finish},
              {.count = 1, .data = {partials.as<std::byte>()}, .dtypes = {reducer.dtype}},
              remaining, result);
}

}  // namespace

Tensor reduce_tensors(ListRef<const Tensor*> inputs, const ReducedShape& shape, DType result_dtype,
                      const Reducer& reducer) {
  ReduceInputs sources;
  bool whole_and_contiguous = true;
  for (const Tensor* input : inputs) {
    sources.data[sources.count] = static_cast<std::byte*>(input->data_ptr());
    sources.dtypes[sources.count++] = input->dtype();
    whole_and_contiguous &= input->is_contiguous() && input->numel() == shape.count();
  }
  const TensorOptions options = {.dtype = result_dtype, .device = inputs[0]->device()};
  Tensor result = allocate(shape.result_sizes(), options);
  if (result.numel() == 0) return result;

  if (shape.count() == 0) {
    reduce_axes(reducer, sources, {{.size = 0, .reduced = true}, {.size = result.numel()}}, result);
  } else if (result.numel() == 1 && whole_and_contiguous && shape.count() <= kTileElements) {
    ReducePass::run_small(reducer, sources, shape.count(), result.data_ptr(), result_dtype);
  } else {
    DimVector kept_dims;
    const ReduceAxes axes = sorted_axes(inputs, shape, kept_dims);
    if (std::ranges::is_sorted(kept_dims, std::greater())) {
      reduce_axes(reducer, sources, axes, result);
    } else {  // transposing the result afterwards is quicker than scattering it
      const Tensor permuted =
          allocate_strided(shape.result_sizes(), result_strides(shape, kept_dims), options);
      reduce_axes(reducer, sources, axes, permuted);
      copy_elements(result, permuted);
    }
  }
  return result;
}

}  // namespace tessera::internal
