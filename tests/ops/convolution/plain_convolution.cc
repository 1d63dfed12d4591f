#include "tessera/tests/ops/convolution/plain_convolution.h"

#include <array>
#include <vector>

namespace tessera::harness {
namespace {

std::int64_t plane_size(const Array& array) {
  std::int64_t size = 1;
  for (std::int64_t d = 2; d < array.dim(); ++d) size *= array.size(d);
  return size;
}

// Places within one channel: of the input of an ordinary convolution, of its kernel, of its output.
using Link = std::array<std::int64_t, 3>;

std::vector<Link> links_of(const Array& input, const Array& weight, const Array& output,
                           const ConvSettings& settings) {
  std::vector<Link> links = {{0, 0, 0}};
  for (std::int64_t d = 2; d < input.dim(); ++d) {
    std::vector<Link> longer;
    for (const auto& [from, through, to] : links) {
      for (std::int64_t o = 0; o < output.size(d); ++o) {
        for (std::int64_t k = 0; k < weight.size(d); ++k) {
          const std::int64_t i =
              o * settings.stride[d - 2] + k * settings.dilation[d - 2] - settings.padding[d - 2];
          if (i < 0 || i >= input.size(d)) continue;
          longer.push_back(
              {from * input.size(d) + i, through * weight.size(d) + k, to * output.size(d) + o});
        }
      }
    }
    links = std::move(longer);
  }
  return links;
}

// Calls `visit(input place, weight place, output place)` for each product.
template <typename Visit>
void for_each_product(const Array& input, const Array& weight, const Array& output,
                      const ConvSettings& settings, const Visit& visit) {
  const Array& wide = settings.transposed ? output : input;
  const Array& narrow = settings.transposed ? input : output;
  const std::vector<Link> links = links_of(wide, weight, narrow, settings);
  for_each_index({input.size(0), weight.size(0), weight.size(1)}, [&](IntList at) {
    const std::int64_t group = at[1] / (weight.size(0) / settings.groups);
    const std::int64_t a =
        (at[0] * wide.size(1) + group * weight.size(1) + at[2]) * plane_size(wide);
    const std::int64_t w = (at[1] * weight.size(1) + at[2]) * plane_size(weight);
    const std::int64_t b = (at[0] * narrow.size(1) + at[1]) * plane_size(narrow);
    for (const auto& [from, through, to] : links) {
      settings.transposed ? visit(b + to, w + through, a + from)
                          : visit(a + from, w + through, b + to);
    }
  });
}

}  // namespace

Array plain_convolution(const Array& input, const Array& weight, const Array& bias,
                        const ConvSettings& settings) {
  Ints sizes = {input.size(0), bias.size(0)};
  for (std::int64_t d = 0; d + 2 < input.dim(); ++d) {
    const std::int64_t reach = (weight.size(d + 2) - 1) * settings.dilation[d] + 1;
    const std::int64_t padding = settings.padding[d] + settings.far_padding[d];
    sizes.push_back(settings.transposed
                        ? (input.size(d + 2) - 1) * settings.stride[d] + reach - padding
                        : (input.size(d + 2) + padding - reach) / settings.stride[d] + 1);
  }
  Array output = generate(sizes, input.dtype(), [&](IntList at) { return bias[at[1]]; });
  for_each_product(
      input, weight, output, settings,
      [&](std::int64_t i, std::int64_t w, std::int64_t o) { output[o] += input[i] * weight[w]; });
  return output;
}

ConvGradients plain_gradients(const Array& input, const Array& weight, const Array& grad_output,
                              const ConvSettings& settings) {
  ConvGradients result = {.input = Array(input.sizes(), input.dtype()),
                          .weight = Array(weight.sizes(), input.dtype()),
                          .bias = Array({grad_output.size(1)}, input.dtype())};
  for_each_product(input, weight, grad_output, settings,
                   [&](std::int64_t i, std::int64_t w, std::int64_t o) {
                     result.input[i] += grad_output[o] * weight[w];
                     result.weight[w] += grad_output[o] * input[i];
                   });
  const std::int64_t plane = plane_size(grad_output);
  for (std::int64_t o = 0; o < grad_output.numel(); ++o) {
    result.bias[o / plane % grad_output.size(1)] += grad_output[o];
  }
  return result;
}

}  // namespace tessera::harness
