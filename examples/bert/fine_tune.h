// BERT's recipe for training a classifier: AdamW without decay for biases and norms, a rate that
// rises for a tenth of the steps and then falls to zero, and gradients clipped to a norm of 1.

#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "tessera/examples/bert/model.h"
#include "tessera/examples/bert/sequences.h"

namespace bert {

struct Recipe {
  std::int64_t epochs = 3;
  std::int64_t batch_size = 32;
  double learning_rate = 5e-5;
};

struct Progress {
  std::int64_t epoch;    // from 1
  std::int64_t batch;    // those of this epoch that are done
  std::int64_t batches;  // in an epoch
  // Over this epoch so far, with dropout.
  double loss;
  double accuracy;
};

// Trains every parameter, calls `report` after each step, and ends in evaluation mode. Throws if
// the gradients stop being finite.
void fine_tune(Classifier& classifier, std::span<const Sequence> sequences,
               std::span<const std::int64_t> labels, const Recipe& recipe,
               const std::function<void(const Progress&)>& report);

}  // namespace bert
