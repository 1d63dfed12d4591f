#include "tessera/examples/bert/fine_tune.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "tessera/nn/clip_grad.h"
#include "tessera/nn/data_loader.h"
#include "tessera/nn/optim/adam.h"
#include "tessera/nn/optim/lr_scheduler.h"
#include "tessera/ops/argmax.h"
#include "tessera/ops/cross_entropy.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/index_select.h"
#include "tessera/ops/sum.h"

namespace bert {
namespace {

namespace optim = tessera::optim;

optim::Schedule rise_and_fall(std::int64_t steps) {
  const std::int64_t rising = steps / 10;
  return optim::warmup_lr(
      rising,
      optim::linear_lr({.start_factor = 1, .end_factor = 0, .total_iters = steps - rising}));
}

}  // namespace

void fine_tune(Classifier& classifier, std::span<const Sequence> sequences,
               std::span<const std::int64_t> labels, const Recipe& recipe,
               const std::function<void(const Progress&)>& report) {
  if (labels.size() != sequences.size()) {
    throw std::invalid_argument("there are " + std::to_string(labels.size()) + " labels for " +
                                std::to_string(sequences.size()) + " sequences");
  }
  const Tensor all_labels = tessera::tensor(labels);
  const auto make_batch = [&](const Tensor& indices, const tessera::Generator&) {
    const Padded padded =
        pad(sequences, indices.to_vector<std::int64_t>(), classifier.model.config);
    return nn::Batch{padded.ids, padded.mask, index_select(all_labels, 0, indices)};
  };
  nn::DataLoader loader(std::ssize(sequences), make_batch,
                        {.batch_size = recipe.batch_size, .shuffle = true});

  const std::vector<Tensor> parameters = classifier.parameters();
  std::vector<Tensor> matrices;
  std::vector<Tensor> vectors;
  for (const Tensor& p : parameters) (p.dim() > 1 ? matrices : vectors).push_back(p);
  optim::AdamW optimizer(matrices, {.lr = recipe.learning_rate});
  optimizer.add_param_group(vectors, {.lr = recipe.learning_rate, .weight_decay = 0});
  optim::LRScheduler scheduler(optimizer, rise_and_fall(recipe.epochs * loader.size()));

  classifier.train();
  for (std::int64_t epoch = 1; epoch <= recipe.epochs; ++epoch) {
    double seen = 0;
    double right = 0;
    double total_loss = 0;
    for (const nn::Batch& batch : loader) {
      const Tensor& targets = batch[2];
      const Tensor logits = classifier.forward(batch[0], batch[1]);
      const Tensor loss = cross_entropy(logits, targets);
      loss.backward();
      if (!std::isfinite(nn::clip_grad_norm_(parameters, 1.0).item<double>())) {
        throw std::runtime_error("training has diverged; try a lower learning rate");
      }
      optimizer.step();
      scheduler.step();
      optimizer.zero_grad();

      seen += targets.numel();
      right += sum(eq(argmax(logits, 1), targets)).item<double>();
      total_loss += loss.item<double>() * targets.numel();
      report({.epoch = epoch,
              .batch = loader.position(),
              .batches = loader.size(),
              .loss = total_loss / seen,
              .accuracy = right / seen});
    }
  }
  classifier.eval();
}

}  // namespace bert
