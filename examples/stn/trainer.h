// A training run of the spatial transformer, which can be saved and resumed. Under mpirun, the
// ranks share each batch.
//
//   stn::Trainer trainer({.epochs = 12});
//   if (exists(path)) trainer.load(path);
//   while (!trainer.is_done()) {
//     trainer.train_epoch();
//     trainer.save(path);
//   }

#pragma once

#include <cstdint>
#include <filesystem>

#include "tessera/examples/stn/model.h"
#include "tessera/examples/stn/shapes.h"
#include "tessera/nn/data_loader.h"
#include "tessera/nn/optim/adam.h"
#include "tessera/nn/optim/lr_scheduler.h"
#include "tessera/nn/parallel/distributed_data_parallel.h"
#include "tessera/nn/training_state.h"

namespace stn {

struct Recipe {
  std::int64_t epochs = 12;
  std::int64_t steps_per_epoch = 100;
  std::int64_t batch_size = 64;  // of all ranks together, rounded up to a multiple of them
  double learning_rate = 1e-2;
  std::int64_t seed = 0;
};

class Trainer {
 public:
  // Seeds the default generator, from which the first weights are drawn.
  explicit Trainer(const Recipe& recipe);
  Trainer(Trainer&&) = delete;  // the scheduler and the state refer to members

  const SpatialTransformer& model() const { return model_; }
  std::int64_t epoch() const { return loader_.epoch(); }
  bool is_done() const { return epoch() >= recipe_.epochs; }
  double learning_rate() const { return optimizer_.options(0).lr; }

  // Every batch is newly drawn. Returns the mean loss.
  double train_epoch();

  // Rank 0 writes the file.
  void save(const std::filesystem::path& path) const;

  // Throws, and changes nothing, if the file is from a run with other epochs or another seed.
  void load(const std::filesystem::path& path);

 private:
  Recipe recipe_;
  SpatialTransformer model_;
  tessera::parallel::DistributedDataParallel ddp_;
  tessera::optim::AdamW optimizer_;
  tessera::optim::LRScheduler scheduler_;
  nn::DataLoader loader_;
  nn::TrainingState state_;
};

// The share of the samples that get their label.
double accuracy(const SpatialTransformer& model, const Samples& samples);

}  // namespace stn
