// Modules that feed one another.
//
//   nn::Sequential mlp(nn::Linear(8, 32), nn::ReLU(), nn::Linear(32, 1));
//   Tensor y = mlp.forward(x);
//   Tensor bias = mlp.at<nn::Linear>(2).bias;

#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tessera/nn/module.h"

namespace tessera::nn {

// A module whose `forward` takes one tensor and gives one.
template <typename T>
concept Layer = std::derived_from<T, Module> && requires(T& layer, const Tensor& input) {
  { layer.forward(input) } -> std::convertible_to<Tensor>;
};

class Sequential : public Module {
 public:
  Sequential() = default;

  template <Layer... Layers>
  explicit Sequential(Layers... layers) {
    (append(std::move(layers)), ...);
  }

  // Adds a layer at the end, by default under its position.
  template <Layer T>
  T& append(T layer) {
    return append(std::to_string(size()), std::move(layer));
  }

  template <Layer T>
  T& append(std::string name, T layer) {
    T& added = register_module(std::move(name), std::move(layer));
    steps_.push_back({&added, [](Module& module, const Tensor& input) -> Tensor {
                        return static_cast<T&>(module).forward(input);
                      }});
    return added;
  }

  Tensor forward(const Tensor& input) const;

  std::int64_t size() const { return std::ssize(steps_); }

  // A negative index counts from the end. Throws if there is no such layer, or it is no T.
  template <std::derived_from<Module> T = Module>
  T& at(std::int64_t index) const {
    T* const layer = dynamic_cast<T*>(&layer_at(index));
    if (layer == nullptr) fail_type(index);
    return *layer;
  }

 private:
  struct Step {
    Module* layer;
    Tensor (*forward)(Module& layer, const Tensor& input);
  };

  Module& layer_at(std::int64_t index) const;
  [[noreturn]] void fail_type(std::int64_t index) const;

  std::vector<Step> steps_;
};

}  // namespace tessera::nn
