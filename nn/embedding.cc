#include "tessera/nn/embedding.h"

#include <optional>

#include "tessera/nn/internal/repr.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/normal_.h"
#include "tessera/ops/select.h"
#include "tessera/ops/zero_.h"

namespace tessera::nn {

using internal::keyword;

Embedding::Embedding(std::int64_t num_embeddings, std::int64_t embedding_dim,
                     const EmbeddingOptions& settings) try
    : options(settings),
      weight(register_parameter("weight", empty({num_embeddings, embedding_dim}))) {
  if (std::optional<std::int64_t>& row = options.padding_idx) {
    internal::check(*row >= -num_embeddings && *row < num_embeddings, "padding_idx must be in [",
                    -num_embeddings, ", ", num_embeddings - 1, "], got ", *row);
    if (*row < 0) *row += num_embeddings;
  }
  reset_parameters();
} catch (const Error& error) {
  internal::rethrow_from("Embedding", error);
}

void Embedding::reset_parameters() const {
  const NoGradGuard no_grad;
  normal_(weight);
  if (options.padding_idx) zero_(select(weight, 0, *options.padding_idx));
}

std::string Embedding::extra_repr() const {
  return internal::repr(weight.size(0), weight.size(1),
                        options.padding_idx ? keyword("padding_idx", options.padding_idx) : "",
                        options.max_norm ? keyword("max_norm", options.max_norm) : "",
                        options.norm_type != 2 ? keyword("norm_type", options.norm_type) : "",
                        options.scale_grad_by_freq ? "scale_grad_by_freq=True" : "");
}

}  // namespace tessera::nn
