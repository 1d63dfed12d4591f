// A table of vectors, looked up by integers.

#pragma once

#include <cstdint>
#include <string>

#include "tessera/nn/module.h"
#include "tessera/ops/embedding.h"

namespace tessera::nn {

class Embedding : public Module {
 public:
  Embedding(std::int64_t num_embeddings, std::int64_t embedding_dim,
            const EmbeddingOptions& settings = {});

  // Appends a dimension of `embedding_dim` to the shape of `input`.
  Tensor forward(const Tensor& input) const { return embedding(input, weight, options); }

  // Draws the table from the standard normal distribution, with zeros in the row `padding_idx`.
  void reset_parameters() const;

  std::string extra_repr() const override;

  EmbeddingOptions options;
  Tensor& weight;  // [num_embeddings, embedding_dim]
};

}  // namespace tessera::nn
