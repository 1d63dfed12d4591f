// Linear layers, tables and containers.

#include "tessera/nn/linear.h"

#include "tessera/nn/bilinear.h"
#include "tessera/nn/embedding.h"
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

TESSERA_CATALOG(Bilinear) {
  return instance(nn::Bilinear(arguments.get<std::int64_t>("in1_features"),
                               arguments.get<std::int64_t>("in2_features"),
                               arguments.get<std::int64_t>("out_features"),
                               {.bias = arguments.get("bias", true)}),
                  [](const auto& module, TensorList x) { return module.forward(x[0], x[1]); });
}

TESSERA_CATALOG(Embedding) {
  EmbeddingOptions options;
  arguments.read("padding_idx", options.padding_idx);
  arguments.read("max_norm", options.max_norm);
  arguments.read("norm_type", options.norm_type);
  arguments.read("scale_grad_by_freq", options.scale_grad_by_freq);
  return instance(nn::Embedding(arguments.get<std::int64_t>("num_embeddings"),
                                arguments.get<std::int64_t>("embedding_dim"), options));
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
