// A model's results for any number of sequences, a row for each. Gradients are off, and the model
// should be in evaluation mode.

#pragma once

#include <cstdint>
#include <span>

#include "tessera/examples/bert/model.h"
#include "tessera/examples/bert/sequences.h"

namespace bert {

// Which states stand for a sequence: the mean over its tokens, or that of the first one.
enum class Pooling : std::uint8_t { kMean, kCls };

// [sequences, hidden_size].
Tensor embed(const Model& model, std::span<const Sequence> sequences, Pooling pooling,
             std::int64_t batch_size);

// Logits, [sequences, classes].
Tensor classify(const Classifier& classifier, std::span<const Sequence> sequences,
                std::int64_t batch_size);

}  // namespace bert
