// All that a training run needs to go on, in one safetensors file.
//
//   std::int64_t step = 0;
//   const nn::TrainingState state = {{"model", model},   {"optimizer", optimizer},
//                                    {"loader", loader}, {"random", default_generator()},
//                                    {"step", step}};
//   if (std::filesystem::exists(path)) state.load(path);
//   ...
//   state.save(path);
//
// It refers to its parts, which must outlive it. Each part's keys start with its name and a dot.

#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "tessera/core/generator.h"
#include "tessera/core/tensor_dict.h"

namespace tessera::nn {

// A module, an optimiser, a scheduler, a loader, or a type of your own with these two functions.
template <typename T>
concept Stateful = requires(T& object, const TensorDict& state) {
  { object.state_dict() } -> std::convertible_to<TensorDict>;
  object.load_state_dict(state);
};

class TrainingState {
 public:
  class Part {
   public:
    template <Stateful T>
    Part(std::string name, T& object)
        : name_(std::move(name)),
          get_([&object] { return object.state_dict(); }),
          set_([&object](const TensorDict& state) { object.load_state_dict(state); }) {}

    Part(std::string name, const Generator& generator);
    Part(std::string name, std::int64_t& number);
    Part(std::string name, double& number);

   private:
    friend TrainingState;

    std::string name_;
    std::function<TensorDict()> get_;
    std::function<void(const TensorDict&)> set_;
  };

  TrainingState(std::initializer_list<Part> parts);

  // Afterwards `path` is either complete or as it was.
  void save(const std::filesystem::path& path) const;

  // Restores every part, or else throws and leaves all as they were. The file may hold more parts.
  void load(const std::filesystem::path& path) const;

 private:
  std::vector<Part> parts_;
};

}  // namespace tessera::nn
