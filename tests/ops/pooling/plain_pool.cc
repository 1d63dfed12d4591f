#include "tessera/tests/ops/pooling/plain_pool.h"

#include <cmath>
#include <cstddef>
#include <utility>

#include "absl/functional/function_ref.h"

namespace tessera::harness {
namespace {

struct Window {
  std::int64_t place;  // in the result
  std::int64_t plane;  // the place in the input where its channel starts
  Ints elements;       // from there, in row-major order
  std::int64_t divisor;
};

void for_each_window(const PlainPool& pool, const Ints& sizes,
                     absl::FunctionRef<void(const Window&)> visit) {
  const std::size_t axes = pool.kernel.size();
  const IntList spatial = IntList(sizes).last(axes);
  std::int64_t plane_size = 1;
  for (const std::int64_t size : spatial) plane_size *= size;

  std::vector<Window> windows;
  const Ints result_sizes = pool.result_sizes(sizes);
  for_each_index(IntList(result_sizes).last(axes), [&](IntList at) {
    Ints elements;
    std::int64_t padded = 0;
    for_each_index(pool.kernel, [&](IntList tap) {
      std::int64_t element = 0;
      bool in_input = true;
      bool in_padded_input = true;
      for (std::size_t d = 0; d < axes; ++d) {
        const std::int64_t i = at[d] * pool.stride[d] + tap[d] * pool.dilation[d] - pool.padding[d];
        element = element * spatial[d] + i;
        in_input = in_input && i >= 0 && i < spatial[d];
        in_padded_input = in_padded_input && i < spatial[d] + pool.padding[d];
      }
      if (in_input) elements.push_back(element);
      if (in_padded_input) ++padded;
    });
    const std::int64_t count = pool.count_include_pad ? padded : std::ssize(elements);
    windows.push_back({0, 0, std::move(elements), pool.divisor.value_or(count)});
  });

  std::int64_t place = 0;
  std::int64_t plane = 0;
  for_each_index(IntList(sizes).first(sizes.size() - axes), [&](IntList) {
    for (Window& window : windows) {
      window.place = place++;
      window.plane = plane;
      visit(window);
    }
    plane += plane_size;
  });
}

// -1 for an empty window.
std::int64_t winner(const Array& input, const Window& window) {
  std::int64_t best = -1;
  for (const std::int64_t element : window.elements) {
    const Real x = input[window.plane + element];
    if (best < 0 || x > input[window.plane + best] || std::isnan(x)) best = element;
  }
  return best;
}

Real lowest(DType dtype) {
  if (is_floating_point(dtype)) return -kInf;
  return dtype == DType::kUInt8 ? 0 : -std::ldexp(Real{1}, 8 * size_of(dtype) - 1);
}

}  // namespace

Ints PlainPool::result_sizes(const Ints& input_sizes) const {
  Ints sizes = input_sizes;
  for (std::size_t d = 0; d < kernel.size(); ++d) {
    std::int64_t& size = sizes[sizes.size() - kernel.size() + d];
    const Real room = size + 2 * padding[d] - dilation[d] * (kernel[d] - 1) - 1;
    const Real steps = room / stride[d];
    auto last = static_cast<std::int64_t>(ceil_mode ? std::ceil(steps) : std::floor(steps));
    if (last * stride[d] >= size + padding[d]) --last;
    if (last < 0) return {};
    size = last + 1;
  }
  return sizes;
}

std::vector<Array> PlainPool::max(const Array& input) const {
  Array values(result_sizes(input.sizes()), input.dtype());
  Array indices(values.sizes(), DType::kInt64);
  for_each_window(*this, input.sizes(), [&](const Window& window) {
    const std::int64_t best = winner(input, window);
    values[window.place] = best < 0 ? lowest(input.dtype()) : input[window.plane + best];
    indices[window.place] = best;
  });
  return {values, indices};
}

Array PlainPool::max_gradient(const Array& input, const Array& grad_output) const {
  Array gradient(input.sizes(), input.dtype());
  for_each_window(*this, input.sizes(), [&](const Window& window) {
    const std::int64_t best = winner(input, window);
    if (best >= 0) gradient[window.plane + best] += grad_output[window.place];
  });
  return gradient;
}

Array PlainPool::average(const Array& input) const {
  Array result(result_sizes(input.sizes()), input.dtype());
  for_each_window(*this, input.sizes(), [&](const Window& window) {
    Real sum = 0;
    for (const std::int64_t element : window.elements) sum += input[window.plane + element];
    const Real mean = sum / window.divisor;
    result[window.place] = is_floating_point(input.dtype()) ? mean : std::trunc(mean);
  });
  return result;
}

Array PlainPool::average_gradient(const Array& input, const Array& grad_output) const {
  Array gradient(input.sizes(), input.dtype());
  for_each_window(*this, input.sizes(), [&](const Window& window) {
    for (const std::int64_t element : window.elements) {
      gradient[window.plane + element] += grad_output[window.place] / window.divisor;
    }
  });
  return gradient;
}

}  // namespace tessera::harness
