// Modules and workloads that are written in C++, for Python's tests and benchmarks to build by
// name.
//
//   TESSERA_CATALOG(Linear) {
//     nn::Linear module(arguments.get<std::int64_t>("in_features"), ...);
//     return instance(std::move(module), [](auto& m, TensorList x) { return m.forward(x[0]); });
//   }
//
//   layer = tessera._core.catalog.build("Linear", in_features=3, out_features=4)
//   (y,) = layer(x)
//
// Entries register themselves at start-up, so a library of them needs `alwayslink`.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/nn/module.h"
#include "tessera/ops/by_name/value.h"

namespace tessera::internal::catalog {

// Python's keyword arguments. One that the entry does not take is an error.
class Arguments {
 public:
  explicit Arguments(std::map<std::string, by_name::Value> values) : values_(std::move(values)) {}

  // Sets `target` if the argument was given and is not None. It is a number, an enum, a string, a
  // tensor, a vector or List of numbers or tensors, or an optional of those.
  template <typename T>
  void read(const std::string& name, T& target) {
    const auto entry = values_.extract(name);
    if (!entry.empty() && !entry.mapped().is_none()) assign(name, entry.mapped(), target);
  }

  template <typename T>
  T get(const std::string& name, T fallback) {
    read(name, fallback);
    return fallback;
  }

  template <typename T>
  T get(const std::string& name) {
    check(values_.contains(name), "the argument ", name, " is missing");
    return get(name, T());
  }

  // Throws if an argument has not been taken.
  void finish() const;

 private:
  template <typename T>
  static void assign(const std::string& name, const by_name::Value& value, T& target) {
    if constexpr (requires { target.has_value(); }) {
      assign(name, value, target.emplace());
    } else if constexpr (std::is_arithmetic_v<T>) {
      target = content<Scalar>(name, value).to<T>();
    } else if constexpr (std::is_enum_v<T>) {
      target = static_cast<T>(position_of(name, content<std::string>(name, value), [](int i) {
        return std::string(to_string(static_cast<T>(i)));
      }));
    } else if constexpr (ContainerOf<T, std::int64_t>) {
      const Scalar* const number = value.get_if<Scalar>();
      target =
          number ? by_name::Ints{number->to<std::int64_t>()} : content<by_name::Ints>(name, value);
    } else if constexpr (ContainerOf<T, double>) {
      target = reals(name, value);
    } else {
      target = content<T>(name, value);
    }
  }

  template <typename T>
  static const T& content(const std::string& name, const by_name::Value& value) {
    check(value.get_if<T>() != nullptr, "the argument ", name, " has the wrong type: ", value);
    return value.get<T>();
  }

  static by_name::Floats reals(const std::string& name, const by_name::Value& value);
  static int position_of(const std::string& name, const std::string& text,
                         std::string (*spell)(int));

  std::map<std::string, by_name::Value> values_;
};

struct Instance {
  std::shared_ptr<nn::Module> module;
  // An input that Python gives as None is undefined.
  std::function<std::vector<Tensor>(TensorList inputs)> forward;
};

// `forward(module, inputs)` returns a Tensor or a vector of them.
template <typename Module, typename Forward>
Instance instance(Module module, Forward forward) {
  auto shared = std::make_shared<Module>(std::move(module));
  return {shared, [shared, forward = std::move(forward)](TensorList inputs) {
            return std::vector<Tensor>{forward(*shared, inputs)};
          }};
}

// The same for a `forward` of one tensor.
template <typename Module>
Instance instance(Module module) {
  return instance(std::move(module), [](Module& m, TensorList inputs) {
    check(inputs.size() == 1, "there must be one input, got ", inputs.size());
    return m.forward(inputs[0]);
  });
}

using Factory = Instance (*)(Arguments& arguments);

std::map<std::string, Factory, std::less<>>& factories();

// Whether the name is new. It runs at start-up, where nothing could catch an exception.
bool add_factory(const char* name, Factory factory) noexcept;

}  // namespace tessera::internal::catalog

// Starts the body of a factory, which sees `arguments`.
#define TESSERA_CATALOG(Name)                                                                     \
  struct Name##Entry {                                                                            \
    static ::tessera::internal::catalog::Instance make(::tessera::internal::catalog::Arguments&); \
  };                                                                                              \
  const bool k##Name##IsListed =                                                                  \
      ::tessera::internal::catalog::add_factory(#Name, Name##Entry::make);                        \
  ::tessera::internal::catalog::Instance Name##Entry::make(                                       \
      [[maybe_unused]] ::tessera::internal::catalog::Arguments& arguments)
