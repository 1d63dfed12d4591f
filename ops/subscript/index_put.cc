#include <algorithm>
#include <cstdint>
#include <functional>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/add.h"
#include "tessera/ops/indexing/add_along.h"
#include "tessera/ops/indexing/index_checks.h"
#include "tessera/ops/indexing/indexed_loop.h"
#include "tessera/ops/indexing/put_along.h"
#include "tessera/ops/logical_not.h"
#include "tessera/ops/masked_fill.h"
#include "tessera/ops/subscript/index_put.gen.h"
#include "tessera/ops/subscript/region.h"
#include "tessera/ops/subscript/transfer.h"

namespace tessera::internal {
namespace {

// Rows this long are written faster by position than by testing a mask at every element.
constexpr std::int64_t kLongRow = 16;

// `tensor` with leading dimensions of size 1 added or removed, as far as it has them.
Tensor with_rank(const Tensor& tensor, std::int64_t rank) {
  if (tensor.dim() == rank) return tensor;
  DimVector sizes = to_dims(tensor.sizes());
  DimVector strides = to_dims(tensor.strides());
  while (std::ssize(sizes) > rank && sizes[0] == 1) {
    sizes.erase(sizes.begin());
    strides.erase(strides.begin());
  }
  while (std::ssize(sizes) < rank) {
    sizes.insert(sizes.begin(), 1);
    strides.insert(strides.begin(), tensor.numel());
  }
  return make_alias(tensor, sizes, strides, tensor.storage_offset());
}

// `values` without the leading sizes of 1 that `shape` lacks.
Tensor fit_shape(const Tensor& values, IntList shape) {
  Tensor fitted = with_rank(values, std::min(values.dim(), std::ssize(shape)));
  check(broadcasts_to(fitted.sizes(), shape), "values must broadcast to ", shape,
        " (the shape that indices select), got ", values.sizes());
  return fitted;
}

// Whether one mask picks from `region`, and leaves only short rows after it.
bool has_fine_mask(const Region& region) {
  if (region.arrays.size() != 1 || !region.arrays[0].is_mask()) return false;
  const auto& [mask, dim, input_dim] = region.arrays[0];
  return checked_numel(IntList(region.sizes).drop_first(dim + mask.dim())) < kLongRow;
}

void fill_under_mask(const Tensor& target, const Region& region, const Tensor& value) {
  const auto& [mask, dim, input_dim] = region.arrays[0];
  DimVector sizes = to_dims(mask.sizes());
  DimVector strides = to_dims(mask.strides());
  sizes.resize(region.sizes.size() - dim, 1);
  strides.resize(sizes.size(), 0);
  masked_fill_(region.view_of(target), make_alias(mask, sizes, strides, mask.storage_offset()),
               with_rank(value, 0));
}

void write_region(const Tensor& view, const Tensor& values, bool accumulate) {
  const Tensor fitted = fit_shape(values, view.sizes());
  if (accumulate) {
    add_(view, as_dtype(fitted, view.dtype()));
  } else if (view.device() != fitted.device()) {
    fill_elements(view, as_dtype(fitted, view.dtype()).item());
  } else {
    copy_elements(view, fitted);
  }
}

// `values`, which are on `device` already or are one element on the CPU.
Tensor brought_to(Device device, const Tensor& values) {
  if (values.device() == device) return values;
  Tensor element = allocate({}, {.dtype = values.dtype(), .device = device});
  fill_elements(element, values.item());  // unlike a copy, this does not wait
  return element;
}

enum class Target : std::uint8_t { kNew, kCallers };

void write(const Tensor& target, Target owner, SubscriptList indices, const Tensor& values,
           bool accumulate) {
  Region region(target, indices);
  if (is_number(values)) {
    // As in PyTorch, -1e9 becomes -inf in float16.
    const DType limit = is_16bit_float(target.dtype()) ? DType::kFloat32 : target.dtype();
    check(values.item().fits(limit), "values must fit in ", target.dtype(), ", got ",
          values.item());
  }
  if (region.arrays.empty()) return write_region(region.view_of(target), values, accumulate);

  check(values.dim() == 0 || values.dtype() == target.dtype(),
        "values must have the dtype of input, ", target.dtype(), ", got ", values.dtype());
  const Tensor source = apart_from(target, as_dtype(values, target.dtype()));
  if (!accumulate && source.numel() == 1 && has_fine_mask(region)) {
    return fill_under_mask(target, region, source);
  }
  for (Region::Array& array : region.arrays) array.tensor = apart_from(target, array.tensor);
  const Selection selection(target, region, owner == Target::kNew ? "index_put" : "index_put_");
  const Tensor fitted = fit_shape(brought_to(target.device(), source), selection.sizes());
  if (owner == Target::kCallers && !target.is_cuda()) selection.check_range();
  if (accumulate) {
    add_selected(selection, fitted);
  } else {
    put_selected(selection, fitted);
  }
}

// Clears the elements of `result` that a later one has the position of.
void clear_overwritten(const Selection& selection, const Tensor& result) {
  if (selection.is_empty() || selection.is_distinct()) return;
  const Tensor stays = last_writes(selection.packed_rows(), 0, selection.rows_in_block());
  masked_fill_(selection.lines_of(result), selection.spread(logical_not(stays)), 0);
}

}  // namespace

Tensor index_put_kernel(const Tensor& input, SubscriptList indices, const Tensor& values,
                        bool accumulate) {
  Tensor result = dense_copy(input, input.dtype());
  write(result, Target::kNew, indices, values, accumulate);
  return result;
}

void index_put_inplace_kernel(const Tensor& input, SubscriptList indices, const Tensor& values,
                              bool accumulate) {
  write(input, Target::kCallers, indices, values, accumulate);
}

Tensor advanced_index_backward_kernel(const Tensor& grad_output, IntList size, IntList stride,
                                      SubscriptList indices) {
  Tensor result = std::ranges::is_sorted(stride, std::greater())
                      ? allocate(size, grad_output.options())
                      : allocate_strided(size, dense_strides(size, stride), grad_output.options());
  fill_elements(result, 0);
  if (picks_plain_rows(result, indices)) {
    add_along(result, 0, spread_index(indices[0].array(), grad_output.sizes(), 0), grad_output);
    return result;
  }
  const Selection selection(result, Region(result, indices));
  if (selection.is_distinct()) {
    put_selected(selection, grad_output);
  } else {
    add_selected(selection, grad_output);
  }
  return result;
}

Tensor index_put_values_backward_kernel(const Tensor& grad_output, SubscriptList indices,
                                        bool accumulate, std::int64_t rank) {
  const Region region(grad_output, indices);
  Tensor result;
  if (region.arrays.empty()) {
    result = dense_copy(region.view_of(grad_output), grad_output.dtype());
  } else {
    const Selection selection(grad_output, region);
    result = take_selected(selection);
    if (!accumulate) clear_overwritten(selection, result);
  }
  return with_rank(result, std::max(rank, result.dim()));
}

}  // namespace tessera::internal
