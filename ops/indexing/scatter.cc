#include <cstring>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/indexing/add_along.h"
#include "tessera/ops/indexing/index_checks.h"
#include "tessera/ops/indexing/put_along.h"
#include "tessera/ops/indexing/repeated_number.h"
#include "tessera/ops/indexing/scatter.gen.h"
#include "tessera/ops/indexing/scatter_gpu.h"
#include "tessera/ops/indexing/take_along.h"
#include "tessera/ops/where.h"

namespace tessera::internal {
namespace {

// Finding out whether a write stayed costs as much as copying this many elements.
constexpr std::int64_t kCopiesPerIndex = 8;

Tensor contiguous_copy(const Tensor& input) {
  Tensor copy = allocate(input.sizes(), input.options());
  copy_elements(copy, input);
  return copy;
}

// 16-bit floats are rounded once, however often they are multiplied.
void multiply(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& factors) {
  const Tensor wide = as_dtype(table, factors.dtype());
  if (table.is_cuda()) {
    const Tensor counts =
        allocate_zeros(table.sizes(), {.dtype = DType::kInt32, .device = table.device()});
    add_along(counts, dim, index, repeated_number(1, index.sizes(), counts.options()), {"scatter"});
    cuda::multiply_repeatedly(wide, counts, factors);
  } else {
    multiply_along(wide, dim, index, factors);
  }
  if (!wide.is_same(table)) copy_elements(table, wide);
}

// `factor` in the dtype that it multiplies `input` in, for each position of `index`.
Tensor factors_for(const Tensor& input, const Tensor& index, Scalar factor) {
  const DType dtype = is_16bit_float(input.dtype()) ? DType::kFloat32 : input.dtype();
  return repeated_number(factor, index.sizes(), {.dtype = dtype, .device = input.device()});
}

}  // namespace

Tensor scatter_kernel(const Tensor& input, std::int64_t dim, const Tensor& index,
                      const Tensor& src) {
  dim = check_scatter(input, dim, index, src);
  Tensor result = contiguous_copy(input);
  put_along(result, dim, index, src, {"scatter"});
  return result;
}

void scatter_inplace_kernel(const Tensor& input, std::int64_t dim, const Tensor& index,
                            const Tensor& src) {
  dim = check_scatter(input, dim, index, src);
  check_before_writing(index, input, dim);
  put_along(input, dim, apart_from(input, index), apart_from(input, src), {"scatter_"});
}

Tensor scatter_multiply_kernel(const Tensor& input, std::int64_t dim, const Tensor& index,
                               Scalar factor) {
  Tensor result = contiguous_copy(input);
  scatter_multiply_inplace_kernel(result, dim, index, factor);
  return result;
}

void scatter_multiply_inplace_kernel(const Tensor& input, std::int64_t dim, const Tensor& index,
                                     Scalar factor) {
  dim = wrap_dim(dim, input.dim());
  if (index.numel() > 0) check_index_fits(index, input, "input", dim);
  check_before_writing(index, input, dim);
  multiply(input, dim, apart_from(input, index), factors_for(input, index, factor));
}

Tensor scatter_backward_kernel(const Tensor& grad_output, IntList size, std::int64_t dim,
                               const Tensor& index) {
  dim = wrap_dim(dim, grad_output.dim());
  Tensor result = allocate(size, grad_output.options());
  if (result.numel() > index.numel()) fill_elements(result, 0);
  const bool on_gpu = grad_output.is_cuda();
  if (!on_gpu && grad_output.numel() / kCopiesPerIndex <= without_repeats(index).numel()) {
    take_last_along(grad_output, dim, index, result);
    return result;
  }

  take_along(grad_output, dim, index, result);
  // A lone write stays. Only then can `index` and `result` differ in their number of dimensions.
  if (index.numel() <= 1) return result;
  const Tensor stays = last_writes(grad_output.dim() == 0 ? 1 : grad_output.size(dim), dim, index);
  const Tensor distinct = without_repeats(stays);
  if (on_gpu || std::memchr(distinct.data_ptr(), 0, distinct.numel()) != nullptr) {
    const Tensor taken = make_alias(result, index.sizes(), result.strides(), 0);
    where_out(taken, stays, taken, 0);
  }
  return result;
}

}  // namespace tessera::internal
