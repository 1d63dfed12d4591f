// softmax, log_softmax and their gradients.

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/softmax/softmax_gpu.h"
#include "tessera/ops/softmax/softmax_lines.gen.h"
#include "tessera/ops/softmax/sweep.h"

namespace tessera::internal {
namespace {

using Variant = SoftmaxVariant;

// Whether a call that takes exponentials may write around the cache. With narrower vectors they
// take long enough to fetch the lines of the result meanwhile, which is quicker.
bool exponentials_stream() { return instruction_set() == InstructionSet::kAvx512; }

template <typename T>
void normalize_lines(const Sweep<T>& sweep, Variant variant) {
  const SoftmaxPasses<T>& passes = sweep.passes();
  sweep.for_each_block([&](SweepBlock<T>& block) {
    alignas(kCacheLineBytes) PerLine<T> largest;
    alignas(kCacheLineBytes) PerLine<T> totals;
    block.sum_exps(largest, totals);
    if (variant == Variant::kLog) {
      passes.to_logarithms(totals, largest, block.lines());
      block.write([&](const Panel<T>& panel) { passes.log_softmax(panel, largest, totals); });
    } else {
      passes.to_factors(totals, largest, block.lines(), variant == Variant::kSafe);
      block.rewrite_exps(largest, [&](const Panel<T>& panel) { passes.scale(panel, totals); });
    }
  });
}

template <typename T>
void differentiate_lines(const Sweep<T>& sweep, Variant variant) {
  const SoftmaxPasses<T>& passes = sweep.passes();
  const bool is_log = variant == Variant::kLog;
  const auto fold = is_log ? passes.sum : passes.sum_products;
  const auto gradient = is_log ? passes.log_softmax_gradient : passes.softmax_gradient;
  sweep.for_each_block([&](SweepBlock<T>& block) {
    alignas(kCacheLineBytes) PerLine<T> sums;
    block.sum(sums, fold);
    block.write([&](const Panel<T>& panel) { gradient(panel, sums); });
  });
}

Tensor forward(const Tensor& input, std::int64_t dim, std::optional<DType> given, Variant variant) {
  dim = wrap_dim(dim, input.dim());
  const DType dtype = given.value_or(input.dtype());
  check(is_floating_point(dtype), given ? "dtype" : "input", " must be floating point, got ",
        dtype);
  Tensor result = allocate(input.sizes(), {.dtype = dtype, .device = input.device()});
  if (result.numel() == 0) return result;
  if (result.is_cuda()) {
    cuda::softmax_lines(result, input, dim, variant);
    return result;
  }
  // The sweep converts to float32 or float64, but does not round to 16 bits on the way.
  Tensor source = is_16bit_float(dtype) ? as_dtype(input, dtype) : input;
  if (has_crossed_lines(source, dim)) source = as_contiguous(source, source.dtype());
  with_compute_type(dtype, [&]<typename T>(T) {
    normalize_lines(
        Sweep<T>({.output = result, .input = source, .may_stream = exponentials_stream()}, dim),
        variant);
  });
  return result;
}

Tensor backward(const Tensor& grad_output, const Tensor& output, std::int64_t dim,
                Variant variant) {
  dim = wrap_dim(dim, output.dim());
  check(output.is_floating_point(), "output must be floating point, got ", output.dtype());
  check(grad_output.sizes() == output.sizes(), "grad_output must have the shape of output, ",
        output.sizes(), ", got ", grad_output.sizes());
  Tensor result = allocate(output.sizes(), output.options());
  if (result.numel() == 0) return result;
  if (result.is_cuda()) {
    cuda::softmax_gradient(result, grad_output, output, dim, variant);
    return result;
  }
  const bool may_stream = variant != Variant::kLog || exponentials_stream();
  with_compute_type(output.dtype(), [&]<typename T>(T) {
    differentiate_lines(
        Sweep<T>(
            {.output = result, .input = grad_output, .other = output, .may_stream = may_stream},
            dim),
        variant);
  });
  return result;
}

}  // namespace

Tensor softmax_kernel(const Tensor& input, std::int64_t dim, std::optional<DType> dtype) {
  return forward(input, dim, dtype, Variant::kPlain);
}

Tensor log_softmax_kernel(const Tensor& input, std::int64_t dim, std::optional<DType> dtype) {
  return forward(input, dim, dtype, Variant::kLog);
}

Tensor safe_softmax_kernel(const Tensor& input, std::int64_t dim) {
  return forward(input, dim, std::nullopt, Variant::kSafe);
}

Tensor softmax_backward_kernel(const Tensor& grad_output, const Tensor& output, std::int64_t dim) {
  return backward(grad_output, output, dim, Variant::kPlain);
}

Tensor log_softmax_backward_kernel(const Tensor& grad_output, const Tensor& output,
                                   std::int64_t dim) {
  return backward(grad_output, output, dim, Variant::kLog);
}

}  // namespace tessera::internal
