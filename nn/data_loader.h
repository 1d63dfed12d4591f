// Shuffled batches, made ahead of time on a thread of their own.
//
//   nn::DataLoader loader({images, labels}, {.batch_size = 32, .shuffle = true});
//   while (loader.epoch() < 10) {
//     for (const nn::Batch& batch : loader) train(batch[0], batch[1]);
//   }
//
// A loop runs from where the loader stands to the end of the epoch, so a loader that was restored
// goes on in the middle of one. A batch depends only on the seed, the epoch and its position.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#include "tessera/core/generator.h"
#include "tessera/core/tensor_dict.h"

namespace tessera::nn {

using Batch = std::vector<Tensor>;

// Makes the batch of the samples at `indices`, a 1-D int64 tensor. It runs with gradients off, and
// on another thread. For a run to repeat, it must take random numbers from `generator` alone. That
// thread's work on a GPU goes to the default stream, for which the reader's stream then waits.
using MakeBatch = std::function<Batch(const Tensor& indices, const Generator& generator)>;

// One of several loaders that share each epoch: it takes the samples at `rank`, `rank + world_size`
// and so on of the epoch's order. Their batches together are those of one loader with `world_size`
// times the batch size. `parallel::distributed_sampler` makes one.
struct Sampler {
  [[no_unique_address]] internal::ByName by_name = {};
  std::int64_t rank = 0;
  std::int64_t world_size = 1;
  // Give all the same number of samples, by repeating the epoch's first ones. `drop_last` makes
  // that needless.
  bool pad = true;
  // For a loader that is given none. All must have the same, to shuffle alike.
  std::optional<std::uint64_t> seed = std::nullopt;
};

struct DataLoaderOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  std::int64_t batch_size = 1;
  bool shuffle = false;
  // Leave out an epoch's last batch if it is short.
  bool drop_last = false;
  // The batches to keep ready. With 0 there is no thread.
  std::int64_t prefetch = 2;
  // By default it is the sampler's, or else drawn from the default generator.
  std::optional<std::uint64_t> seed = std::nullopt;
  // Put a batch's CPU tensors in pinned memory, for non-blocking copies. Ignored without a GPU.
  bool pin_memory = false;
  Sampler sampler = {};
};

class DataLoader {
 public:
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    const Batch& operator*() const { return *batch_; }
    Iterator& operator++() {
      batch_ = loader_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !batch_; }

   private:
    friend DataLoader;

    explicit Iterator(DataLoader& loader) : loader_(&loader), batch_(loader.next()) {}

    DataLoader* loader_;
    std::optional<Batch> batch_;
  };

  // A sample is one row of each tensor.
  explicit DataLoader(TensorList tensors, const DataLoaderOptions& options = {});
  DataLoader(std::int64_t samples, MakeBatch make_batch, const DataLoaderOptions& options = {});
  DataLoader(DataLoader&& other) noexcept;
  DataLoader& operator=(DataLoader&& other) noexcept;
  ~DataLoader();

  // The batches of one epoch.
  std::int64_t size() const;

  // The epochs that are over, and the batches of this one that have been handed out.
  std::int64_t epoch() const;
  std::int64_t position() const;

  // The next batch. At the end of an epoch it gives nothing, and moves on to the next one. If
  // making the batch threw, so does this, and the call after it gives the batch that follows.
  std::optional<Batch> next();

  Iterator begin() { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

  TensorDict state_dict() const;
  void load_state_dict(const TensorDict& state);

 private:
  class Source;

  std::unique_ptr<Source> source_;
};

}  // namespace tessera::nn
