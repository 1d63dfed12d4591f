// Linear layers and containers.

#include "tessera/nn/linear.h"

#include "tessera/nn/module_list.h"
#include "tessera/nn/sequential.h"
#include "tessera/tools/python/catalog/catalog.h"

namespace tessera::internal::catalog {
namespace {

TESSERA_CATALOG(Linear) {
  return instance(nn::Linear(arguments.get<std::int64_t>("in_features"),
                             arguments.get<std::int64_t>("out_features"),
                             {.bias = arguments.get("bias", true)}));
}

struct Nested : nn::Module {
  Nested() { rest.append(nn::Linear(5, 2, {.bias = false})); }

  Tensor forward(const Tensor& input) const {
    Tensor x = first.forward(input);
    for (const nn::Linear& layer : rest) x = layer.forward(x);
    return x;
  }

  nn::Sequential& first = register_module(
      "first", nn::Sequential(nn::Linear(3, 5), nn::Linear(5, 5), nn::Linear(5, 5)));
  nn::ModuleList<nn::Linear>& rest =
      register_module("rest", nn::ModuleList<nn::Linear>(3, [](auto) { return nn::Linear(5, 5); }));
};

TESSERA_CATALOG(Nested) { return instance(Nested()); }

}  // namespace
}  // namespace tessera::internal::catalog
