// The encoder of examples/bert. Like BertModel, it takes ids and optionally a mask and token types,
// and gives the last states and the pooler's result.

#include "tessera/examples/bert/checkpoint.h"
#include "tessera/tools/python/catalog/catalog.h"

namespace tessera::internal::catalog {
namespace {

std::vector<Tensor> encode(const bert::Model& model, TensorList inputs) {
  const auto input = [&](std::size_t i) { return i < inputs.size() ? inputs[i] : Tensor(); };
  const Tensor states = model.forward(input(0), input(1), input(2));
  return {states, model.pooler.forward(states)};
}

TESSERA_CATALOG(Bert) {
  bert::Config config;
  arguments.read("vocab_size", config.vocab_size);
  arguments.read("hidden_size", config.hidden_size);
  arguments.read("num_hidden_layers", config.num_hidden_layers);
  arguments.read("num_attention_heads", config.num_attention_heads);
  arguments.read("intermediate_size", config.intermediate_size);
  return instance(bert::Model(config), encode);
}

TESSERA_CATALOG(PretrainedBert) {
  return instance(bert::load_model(arguments.get<std::string>("folder")), encode);
}

}  // namespace
}  // namespace tessera::internal::catalog
