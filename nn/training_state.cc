#include "tessera/nn/training_state.h"

#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/io/safetensors.h"
#include "tessera/nn/internal/saved_state.h"

namespace tessera::nn {
namespace {

using internal::check;
using internal::state_number;
using internal::StateReader;

template <typename Number>
TensorDict state_of(Number number) {
  TensorDict state = internal::new_state();
  state["value"] = state_number(number);
  return state;
}

template <typename Number>
void restore(Number& number, const TensorDict& state) {
  StateReader reader(state);
  number = reader.take_number<Number>("value");
  reader.finish();
}

TensorDict state_of(const Generator& generator) {
  TensorDict state = internal::new_state();
  state["seed"] = state_number(static_cast<std::int64_t>(generator.state().seed));
  state["offset"] = state_number(static_cast<std::int64_t>(generator.state().offset));
  return state;
}

void restore(const Generator& generator, const TensorDict& state) {
  StateReader reader(state);
  const auto seed = static_cast<std::uint64_t>(reader.take_number<std::int64_t>("seed"));
  const auto offset = static_cast<std::uint64_t>(reader.take_number<std::int64_t>("offset"));
  reader.finish();
  generator.set_state({.seed = seed, .offset = offset});
}

TensorDict deep_copy(TensorDict state) {
  for (auto& [key, tensor] : state) tensor = internal::dense_copy(tensor, tensor.dtype());
  return state;
}

}  // namespace

TrainingState::Part::Part(std::string name, const Generator& generator)
    : name_(std::move(name)),
      get_([generator] { return state_of(generator); }),
      set_([generator](const TensorDict& state) { restore(generator, state); }) {}

TrainingState::Part::Part(std::string name, std::int64_t& number)
    : name_(std::move(name)),
      get_([&number] { return state_of(number); }),
      set_([&number](const TensorDict& state) { restore(number, state); }) {}

TrainingState::Part::Part(std::string name, double& number)
    : name_(std::move(name)),
      get_([&number] { return state_of(number); }),
      set_([&number](const TensorDict& state) { restore(number, state); }) {}

TrainingState::TrainingState(std::initializer_list<Part> parts) : parts_(parts) {
  for (const Part& part : parts_) {
    check(!part.name_.empty() && part.name_.find('.') == std::string::npos &&
              std::ranges::count(parts_, part.name_, &Part::name_) == 1,
          "TrainingState: each part needs a name of its own without '.', got \"", part.name_, "\"");
  }
}

void TrainingState::save(const std::filesystem::path& path) const {
  TensorDict all;
  for (const Part& part : parts_) all.merge(add_prefix(part.name_ + '.', part.get_()));
  io::save_safetensors(path, all);
}

void TrainingState::load(const std::filesystem::path& path) const {
  const TensorDict all = io::load_safetensors(path);
  std::vector<TensorDict> before;
  before.reserve(parts_.size());
  for (const Part& part : parts_) before.push_back(deep_copy(part.get_()));
  const auto undo = [&] {
    for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i].set_(before[i]);
  };
  for (const Part& part : parts_) {
    try {
      part.set_(strip_prefix(part.name_ + '.', all));
    } catch (const Error& error) {
      undo();
      throw Error("TrainingState", internal::concat(path.string(), ": cannot restore \"",
                                                    part.name_, "\": ", error.cause()));
    } catch (...) {  // a type of the user's may throw anything
      undo();
      throw;
    }
  }
}

}  // namespace tessera::nn
