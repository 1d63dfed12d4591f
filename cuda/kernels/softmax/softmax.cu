// softmax, log_softmax and their gradients, on lines that teams hold in registers.

#include "tessera/core/internal/copy.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/softmax/line_sums.h"
#include "tessera/ops/softmax/softmax_gpu.h"

namespace tessera::internal::cuda {
namespace {

template <typename T, int kLanes, Holds kHolds>
__global__ void __launch_bounds__(kMostTeamThreads, 2)
    normalize_lines(const __grid_constant__ Cut cut, SoftmaxVariant variant, T* output,
                    const T* input, const ExpSum* of_lines) {
  begin_kernel();
  using V = math::Lane<Compute<T>>;
  const LinePart<T, kLanes, kHolds, Accepts::kEdges> part(cut);
  const bool is_log = variant == SoftmaxVariant::kLog;
  auto x = part.load(input, -math::kInfinity);
  const Exponentials exps(
      part, x, of_lines, [&](int slot, V distance, V term) { x[slot] = is_log ? distance : term; });
  const V total = variant == SoftmaxVariant::kSafe ? functor::safe_total(exps.total, exps.largest)
                                                   : exps.checked_total();
  const V factor = is_log ? V(1) : reciprocal(total);
  const V shift = is_log ? -log(total) : V(0);
  part.store(output, [&](int slot) { return fma(x[slot], factor, shift); });
}

template <typename T, int kLanes, Holds kHolds>
__global__ void __launch_bounds__(kMostTeamThreads, 2)
    differentiate_lines(const __grid_constant__ Cut cut, bool is_log, LineSum line_sum,
                        T* grad_input, const T* grad_output, const T* output) {
  begin_kernel();
  const LinePart<T, kLanes, kHolds, Accepts::kEdges> part(cut);
  const auto grad = part.load(grad_output, 0);
  const auto y = part.load(output, 0);
  const auto term = [&](int slot) {
    return is_log ? grad[slot] : functor::weigh(y[slot], grad[slot]);
  };
  math::Lane<Compute<T>> sum;
  if (!line_sum.find(sum, part, term)) return;
  if (is_log) {
    return part.store(grad_input, [&](int slot) {
      return functor::log_softmax_gradient(grad[slot], y[slot], sum);
    });
  }
  part.store(grad_input,
             [&](int slot) { return functor::softmax_gradient(grad[slot], y[slot], sum); });
}

}  // namespace

void softmax_lines(const Tensor& result, const Tensor& input, std::int64_t dim,
                   SoftmaxVariant variant) {
  const Tensor x = as_contiguous(input, result.dtype());
  Cut cut = Cut::with_edges(Lines::along(x.sizes(), dim), Holds::kOneTensor, {&result, &x});
  // A warp that has ended then makes room at once. Short lines would need too many such blocks.
  if (cut.is_packed) cut.fill_blocks(kWarpSize);
  const Handover<ExpSum> of_lines = sum_split_exps(cut, x);
  visit_edged_parts<Holds::kOneTensor>(x.dtype(), cut, [&]<typename T, int kLanes, Holds kHolds>() {
    launch(normalize_lines<T, kLanes, kHolds>, cut.config(x.device()), cut, variant,
           elements<T>(result), elements<T>(x), of_lines.data());
  });
}

void softmax_gradient(const Tensor& result, const Tensor& grad_output, const Tensor& output,
                      std::int64_t dim, SoftmaxVariant variant) {
  const Tensor grad = as_contiguous(grad_output, result.dtype());
  const Tensor y = as_contiguous(output, result.dtype());
  const Cut whole =
      Cut::with_edges(Lines::along(y.sizes(), dim), Holds::kSeveralTensors, {&result, &grad, &y});
  run_with_line_sum(whole.reversed(), y.device(), [&](const Cut& cut, LineSum line_sum) {
    visit_edged_parts<Holds::kSeveralTensors>(
        y.dtype(), cut, [&]<typename T, int kLanes, Holds kHolds>() {
          launch(differentiate_lines<T, kLanes, kHolds>, cut.config(y.device()), cut,
                 variant == SoftmaxVariant::kLog, line_sum, elements<T>(result), elements<T>(grad),
                 elements<T>(y));
        });
  });
}

}  // namespace tessera::internal::cuda
