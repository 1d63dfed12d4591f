#include "tessera/ops/convolution/one_tap.h"

#include <array>

#include "tessera/ops/linalg/gemm/gemm.h"

namespace tessera::internal::conv {
namespace {

// Channels by columns.
StridedMatrix matrix_of(const Image& image) {
  return {.data = image.data,
          .dtype = image.dtype,
          .row_stride = image.channel_stride,
          .col_stride = image.strides[kX]};
}

// Rows by channels.
StridedMatrix matrix_of(const Weights& weights) {
  return {.data = weights.data,
          .dtype = weights.dtype,
          .row_stride = weights.row_stride,
          .col_stride = weights.channel_stride};
}

// Repeats `product` along the batch, z and y, with the input and the output in the given roles.
void multiply(const Gemm& product, const Correlation& problem, std::int64_t BatchAxis::* input,
              std::int64_t BatchAxis::* output) {
  std::array<BatchAxis, kAxes> axes;
  for (int a = 0; a < kAxes; ++a) {
    axes[a].size = a == 0 ? problem.batch : problem.input.sizes[a - 1];
    axes[a].*input = a == 0 ? problem.input.batch_stride : problem.input.strides[a - 1];
    axes[a].*output = a == 0 ? problem.output.batch_stride : problem.output.strides[a - 1];
  }
  gemm_batched(product, axes.data(), kAxes);
}

}  // namespace

bool is_one_tap(const Correlation& problem) {
  for (const Axis& axis : problem.axes) {
    if (axis.taps.size() != 1 || axis.step != 1 || axis.phases != 1) return false;
    if (axis.taps.front().offset != 0 || axis.taps.front().weight != 0) return false;
  }
  return problem.groups == 1 && problem.input.sizes == problem.output.sizes;
}

void correlate_one_tap(const Correlation& problem) {
  multiply({.m = problem.rows,
            .n = problem.input.sizes[kX],
            .k = problem.channels,
            .a = matrix_of(problem.weights),
            .b = matrix_of(problem.input),
            .c = matrix_of(problem.output),
            .addend = {.data = const_cast<void*>(problem.bias),
                       .dtype = problem.dtype,
                       .row_stride = 1}},
           problem, &BatchAxis::b, &BatchAxis::c);
}

void sum_one_tap_gradient(const Correlation& problem) {
  multiply({.m = problem.rows,
            .n = problem.channels,
            .k = problem.input.sizes[kX],
            .a = matrix_of(problem.output),
            .b = matrix_of(problem.input).transposed(),
            .c = matrix_of(problem.weights)},
           problem, &BatchAxis::b, &BatchAxis::a);
}

}  // namespace tessera::internal::conv
