#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/ops/lines/line_loop.h"
#include "tessera/ops/softmax/class_loss.h"
#include "tessera/ops/softmax/class_loss_gpu.h"
#include "tessera/ops/softmax/nll_loss.gen.h"

namespace tessera::internal {
namespace {

constexpr std::int64_t kBlockLines = 256;

// A sample touches a cache line of its own, and so costs as much as copying this many elements.
constexpr std::int64_t kSampleCost = 16;
constexpr std::int64_t kGrain = grain_for(kSampleCost * kBlockLines);

}  // namespace

Tensor nll_loss_kernel(const Tensor& input, const Tensor& target, const Tensor& weight,
                       std::int64_t ignore_index, Reduction reduction) {
  const ClassLoss loss(input.sizes(), input.options(), target, weight, ignore_index, reduction,
                       /*allow_probabilities=*/false);
  if (input.is_cuda()) return cuda::nll_loss(loss, input, weight);
  LossTerms terms(loss);
  if (input.numel() == 0) return terms.finish();
  const LineLoop loop({&input, &loss.labels(), &terms.operand()}, loss.class_dim());
  terms.expect_blocks(loop.blocks(kBlockLines));
  loop.for_each_block(kBlockLines, kGrain, [&](const LineLoop::Block& block) {
    const StridedMatrix& labels = block.operands[1];
    double values[kBlockLines];
    loss.pick(block.operands[0], labels, block.lines, values);
    if (weight.defined()) {
      for (std::int64_t line = 0; line < block.lines; ++line) {
        values[line] = weigh(loss.weight(loss.label(labels, line)), -values[line]);
      }
    } else {  // an ignored line has picked zero
      for (std::int64_t line = 0; line < block.lines; ++line) values[line] = 0 - values[line];
    }
    terms.add(block.index, block.operands[2], values, block.lines);
  });
  return terms.finish();
}

Tensor nll_loss_backward_kernel(const Tensor& grad_output, IntList size, const Tensor& target,
                                const Tensor& weight, std::int64_t ignore_index,
                                Reduction reduction) {
  const ClassLoss loss(size, grad_output.options(), target, weight, ignore_index, reduction,
                       /*allow_probabilities=*/false);
  const Tensor grads = loss.per_sample(grad_output);
  Tensor result = allocate_zeros(size, grad_output.options());
  if (result.numel() == 0) return result;
  if (result.is_cuda()) {
    cuda::nll_loss_gradient(result, loss, grad_output, weight);
    return result;
  }
  const LineLoop loop({&result, &loss.labels(), &grads}, loss.class_dim());
  loop.for_each_block(kBlockLines, kGrain, [&](const LineLoop::Block& block) {
    const StridedMatrix& output = block.operands[0];
    double values[kBlockLines];
    read_per_line(values, block.operands[2], block.lines);
    visit_dtype(output.dtype, [&]<typename T>(T) {
      if constexpr (is_floating_point(dtype_of<T>())) {
        for (std::int64_t line = 0; line < block.lines; ++line) {
          const std::int64_t label = loss.label(block.operands[1], line);
          if (label == kIgnored) continue;
          static_cast<T*>(output.data)[line * output.row_stride + label * output.col_stride] =
              static_cast<T>(weigh(loss.weight(label), -values[line] / loss.divisor()));
        }
      }
    });
  });
  return result;
}

}  // namespace tessera::internal
