#include "tessera/examples/stn/trainer.h"

#include <stdexcept>
#include <string>

#include "tessera/nn/parallel/distributed_sampler.h"
#include "tessera/ops/argmax.h"
#include "tessera/ops/cross_entropy.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/sum.h"

namespace stn {
namespace {

namespace optim = tessera::optim;
namespace parallel = tessera::parallel;

// Large steps throw the view off the image, where no gradient leads back.
constexpr double kLocalizationRate = 0.2;

SpatialTransformer new_model(std::int64_t seed) {
  tessera::manual_seed(seed);
  return {kImageSide, kClasses};
}

optim::AdamW& with_localization(optim::AdamW& optimizer, const SpatialTransformer& model) {
  optimizer.add_param_group(model.localization.parameters(),
                            {.lr = kLocalizationRate * optimizer.options(0).lr});
  return optimizer;
}

optim::Schedule schedule(std::int64_t steps) {
  const std::int64_t warmup = steps / 20;
  return optim::warmup_lr(warmup, optim::cosine_annealing_lr(steps - warmup));
}

nn::Batch draw_batch(const Tensor& indices, const tessera::Generator& generator) {
  const Samples samples = draw_samples(indices.numel(), generator);
  return {samples.images, samples.labels};
}

nn::DataLoader new_loader(const Recipe& recipe) {
  const std::int64_t ranks = parallel::world_size();
  const std::int64_t share = (recipe.batch_size + ranks - 1) / ranks;
  return nn::DataLoader(recipe.steps_per_epoch * share * ranks, draw_batch,
                        {.batch_size = share, .sampler = parallel::distributed_sampler()});
}

}  // namespace

Trainer::Trainer(const Recipe& recipe)
    : recipe_(recipe),
      model_(new_model(recipe.seed)),
      ddp_(model_),
      optimizer_(model_.classifier.parameters(), {.lr = recipe.learning_rate}),
      scheduler_(with_localization(optimizer_, model_),
                 schedule(recipe.epochs * recipe.steps_per_epoch)),
      loader_(new_loader(recipe)),
      state_{{"model", model_},   {"optimizer", optimizer_},  {"scheduler", scheduler_},
             {"loader", loader_}, {"epochs", recipe_.epochs}, {"seed", recipe_.seed}} {}

double Trainer::train_epoch() {
  double total = 0;
  for (const nn::Batch& batch : loader_) {
    optimizer_.zero_grad();
    const Tensor loss = cross_entropy(model_.forward(batch[0]), batch[1]);
    loss.backward();
    optimizer_.step();
    scheduler_.step();
    total += loss.item<double>();
  }
  const Tensor mean = tessera::tensor(total / static_cast<double>(loader_.size()));
  return parallel::all_reduce(mean, parallel::ReduceOp::kAvg).item<double>();
}

void Trainer::save(const std::filesystem::path& path) const {
  if (parallel::rank() == 0) state_.save(path);
}

void Trainer::load(const std::filesystem::path& path) {
  Recipe saved;
  nn::TrainingState{{"epochs", saved.epochs}, {"seed", saved.seed}}.load(path);
  if (saved.epochs != recipe_.epochs || saved.seed != recipe_.seed) {
    const auto describe = [](const Recipe& recipe) {
      return std::to_string(recipe.epochs) + " epochs with seed " + std::to_string(recipe.seed);
    };
    throw std::runtime_error(path.string() + " is from a run of " + describe(saved) + ", not " +
                             describe(recipe_));
  }
  state_.load(path);
}

double accuracy(const SpatialTransformer& model, const Samples& samples) {
  const tessera::NoGradGuard no_grad;
  const Tensor is_right = eq(argmax(model.forward(samples.images), 1), samples.labels);
  return sum(is_right).item<double>() / static_cast<double>(is_right.numel());
}

}  // namespace stn
