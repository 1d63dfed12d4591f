#include "tessera/examples/bert/inference.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "tessera/ops/copy_.h"
#include "tessera/ops/div.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/unsqueeze.h"

namespace bert {
namespace {

// Fills the rows of `results`. Sequences of like length share a batch, so little is padding.
void in_batches(const Tensor& results, std::span<const Sequence> sequences, const Config& config,
                std::int64_t batch_size, const std::function<Tensor(const Padded&)>& compute) {
  if (batch_size < 1) throw std::invalid_argument("batch_size must be positive");
  std::vector<std::int64_t> order(sequences.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::int64_t i) { return sequences[i].size(); });

  const tessera::NoGradGuard no_grad;
  for (std::span<const std::int64_t> left = order; !left.empty();) {
    const std::int64_t count = std::min(batch_size, std::ssize(left));
    const Tensor rows = compute(pad(sequences, left.first(count), config));
    for (std::int64_t i = 0; i < count; ++i) copy_(select(results, 0, left[i]), select(rows, 0, i));
    left = left.subspan(count);
  }
}

}  // namespace

Tensor embed(const Model& model, std::span<const Sequence> sequences, Pooling pooling,
             std::int64_t batch_size) {
  Tensor results = tessera::empty({std::ssize(sequences), model.config.hidden_size});
  in_batches(results, sequences, model.config, batch_size, [&](const Padded& batch) {
    const Tensor states = model.forward(batch.ids, batch.mask);
    if (pooling == Pooling::kCls) return select(states, 1, 0);
    const Tensor counted = unsqueeze(batch.mask, 2);
    return sum(states * counted, 1) / sum(counted, 1);
  });
  return results;
}

Tensor classify(const Classifier& classifier, std::span<const Sequence> sequences,
                std::int64_t batch_size) {
  Tensor results = tessera::empty({std::ssize(sequences), classifier.head.weight.size(0)});
  in_batches(results, sequences, classifier.model.config, batch_size,
             [&](const Padded& batch) { return classifier.forward(batch.ids, batch.mask); });
  return results;
}

}  // namespace bert
