// Turns a function or module of any signature into a function from tensors to tensors.

#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <utility>
#include <vector>

#include "tessera/jit/internal/signature.h"
#include "tessera/jit/onnx/options.h"

namespace tessera::internal::onnx {

using Function = std::function<std::vector<Tensor>(TensorList inputs)>;

void export_function(const std::filesystem::path& path, const Function& function, TensorList inputs,
                     const tessera::jit::ExportOnnxOptions& options);

[[noreturn]] void fail_input_count(std::size_t count);

// With more, a model takes a list.
inline constexpr std::size_t kMaxParameters = 16;

struct TensorCollector {
  static constexpr jit::Borrows kBorrows = jit::Borrows::kNothing;

  void tensor(const Tensor& tensor) {
    if (tensor.defined()) tensors.push_back(tensor);
  }
  void word(std::int64_t /*bits*/) {}

  std::vector<Tensor> tensors;
};

template <typename Result>
std::vector<Tensor> tensors_of(const Result& result) {
  TensorCollector collector;
  jit::visit_parts(result, collector);
  return std::move(collector.tensors);
}

// Tries each number of parameters, since `forward` may have overloads and defaults.
template <typename Model, std::size_t... kIndex>
std::vector<Tensor> call_spread(Model& model, TensorList inputs, std::index_sequence<kIndex...>) {
  constexpr std::size_t kCount = sizeof...(kIndex);
  if constexpr (requires { model.forward(inputs[kIndex]...); }) {
    if (inputs.size() == kCount) return tensors_of(model.forward(inputs[kIndex]...));
  } else if constexpr (requires { model(inputs[kIndex]...); }) {
    if (inputs.size() == kCount) return tensors_of(model(inputs[kIndex]...));
  }
  if constexpr (kCount < kMaxParameters) {
    return call_spread(model, inputs, std::make_index_sequence<kCount + 1>());
  } else {
    fail_input_count(inputs.size());
  }
}

// Only a list can be made from braces around two tensors.
template <typename Model>
std::vector<Tensor> call_model(Model& model, TensorList inputs) {
  if constexpr (requires { model.forward({inputs[0], inputs[0]}); }) {
    return tensors_of(model.forward(inputs.to_vector()));
  } else if constexpr (requires { model({inputs[0], inputs[0]}); }) {
    return tensors_of(model(inputs.to_vector()));
  } else {
    return call_spread(model, inputs, std::index_sequence<>());
  }
}

}  // namespace tessera::internal::onnx
