// Activation checkpointing: trading time for memory.
//
//   x = nn::checkpoint([&](const Tensor& input) { return block.forward(input); }, x);
//
// The function runs as usual, but what its operators saved for backward is dropped. When backward
// reaches them, the function runs again, with the default generator as it was. The graph is the
// usual one, so parameters that the function uses get their gradients, and `grad`, hooks and second
// derivatives work.
//
// The function is kept until then, so whatever it refers to must live as long, and it must do the
// same again. Its side effects happen twice, except for the running statistics of nn's modules.

#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "tessera/core/tensor.h"

namespace tessera {
namespace internal {

using Segment = std::function<std::vector<Tensor>(TensorList inputs)>;

std::vector<Tensor> run_checkpointed(const Segment& segment, TensorList inputs);

}  // namespace internal

namespace nn {

// Returns `function(inputs...)`, which is a Tensor or a std::vector<Tensor>.
template <typename Function, std::same_as<Tensor>... Tensors>
auto checkpoint(Function function, const Tensors&... inputs) {
  std::vector<Tensor> results = internal::run_checkpointed(
      [function = std::move(function)](TensorList list) {
        return [&]<std::size_t... I>(std::index_sequence<I...>) {
          return std::vector<Tensor>{function(list[I]...)};
        }(std::index_sequence_for<Tensors...>());
      },
      {inputs...});
  if constexpr (std::is_convertible_v<std::invoke_result_t<Function, const Tensors&...>, Tensor>) {
    return Tensor(std::move(results[0]));
  } else {
    return results;
  }
}

}  // namespace nn
}  // namespace tessera
