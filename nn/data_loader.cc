#include "tessera/nn/data_loader.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "tessera/autograd/internal/streams.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/threads.h"
#include "tessera/cuda/device.h"
#include "tessera/cuda/memory.h"
#include "tessera/nn/internal/prefetcher.h"
#include "tessera/nn/internal/saved_state.h"
#include "tessera/ops/index_select.h"
#include "tessera/ops/randint.h"
#include "tessera/ops/randperm.h"
#include "tessera/ops/to.h"

namespace tessera::nn {
namespace {

using internal::check;
using internal::state_number;

// Where a loader stands.
struct Cursor {
  std::uint64_t seed = 0;
  std::int64_t epoch = 0;
  std::int64_t position = 0;
};

// Each epoch has a key of its own, whose stream is cut into parts of 2^32 blocks: one for each
// batch of each rank, after the first half, which shuffles. Saved runs depend on this.
Generator stream_of(const Cursor& cursor, std::uint64_t offset) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;  // keeps nearby seeds' epochs apart
  Generator generator(0);
  generator.set_state({.seed = cursor.seed + kGoldenRatio * (cursor.epoch + 1), .offset = offset});
  return generator;
}

Generator batch_stream(const Cursor& cursor, const Sampler& sampler) {
  const std::uint64_t part = cursor.position * sampler.world_size + sampler.rank;
  return stream_of(cursor, std::uint64_t{1} << 63 | part << 32);
}

std::int64_t rows_of(TensorList tensors) {
  check(!tensors.empty(), "DataLoader: there must be at least one tensor");
  for (const Tensor& tensor : tensors) {
    check(tensor.defined() && tensor.dim() > 0,
          "DataLoader: every tensor must have a first dimension");
    check(tensor.size(0) == tensors[0].size(0),
          "DataLoader: the tensors must have the same number of rows, got ", tensors[0].size(0),
          " and ", tensor.size(0));
  }
  return tensors[0].size(0);
}

MakeBatch row_selector(TensorList tensors) {
  return [tensors = tensors.to_vector()](const Tensor& indices, const Generator&) {
    Batch batch;
    for (const Tensor& tensor : tensors) {
      batch.push_back(
          index_select(tensor, 0, to(indices, tensor.device(), {.non_blocking = true})));
    }
    return batch;
  };
}

Batch pinned(Batch batch) {
  for (Tensor& tensor : batch) {
    if (tensor.defined() && !tensor.is_cuda()) tensor = cuda::pin_memory(tensor);
  }
  return batch;
}

// The prefetching thread works on a GPU's default stream, and the reader may be on another.
Batch on_current_stream(Batch batch) {
  for (const Tensor& tensor : batch) {
    if (!tensor.defined() || !tensor.is_cuda()) continue;
    internal::hand_over(tensor, {.device = tensor.device()},
                        internal::cuda::current_stream(tensor.device()));
  }
  return batch;
}

std::uint64_t seed_of(const DataLoaderOptions& options) {
  if (options.seed) return *options.seed;
  if (options.sampler.seed) return *options.sampler.seed;
  check(!options.shuffle || options.sampler.world_size == 1,
        "DataLoader: loaders that share an epoch need a seed, to shuffle alike");
  return randint(std::numeric_limits<std::int64_t>::max(), {}).item<std::int64_t>();
}

}  // namespace

class DataLoader::Source {
 public:
  Source(std::int64_t count, MakeBatch make_batch, const DataLoaderOptions& settings)
      : samples(count), options(settings), make_batch_(std::move(make_batch)) {
    check(samples >= 0, "DataLoader: samples must not be negative, got ", samples);
    check(make_batch_ != nullptr, "DataLoader: make_batch must not be empty");
    check(options.batch_size > 0, "DataLoader: batch_size must be positive, got ",
          options.batch_size);
    check(options.prefetch >= 0, "DataLoader: prefetch must not be negative, got ",
          options.prefetch);
    const Sampler& sampler = options.sampler;
    check(sampler.rank >= 0 && sampler.rank < sampler.world_size,
          "DataLoader: the sampler's rank must be at least 0 and below its world_size, got ",
          sampler.rank, " and ", sampler.world_size);
    check(options.batch_size <= std::numeric_limits<std::int64_t>::max() / sampler.world_size,
          "DataLoader: batch_size is too large for ", sampler.world_size, " ranks, got ",
          options.batch_size);
    move_to({.seed = seed_of(options)});
  }

  // That of all ranks together. A state holds this, and so fits any number of them.
  std::int64_t joined_batch_size() const { return options.batch_size * options.sampler.world_size; }

  std::int64_t batches() const {
    const bool has_short_one = !options.drop_last && own_samples() % options.batch_size != 0;
    return own_samples() / options.batch_size + static_cast<int>(has_short_one);
  }

  void move_to(const Cursor& target) {
    prefetcher_.reset();
    cursor = ahead_ = target;
    order_ = {};
  }

  std::optional<Batch> next() {
    if (cursor.position == batches()) {
      cursor = {.seed = cursor.seed, .epoch = cursor.epoch + 1};
      return std::nullopt;
    }
    if (options.prefetch > 0 && !prefetcher_) {
      prefetcher_.emplace(options.prefetch, [this] {
        const ThreadLimitGuard alone(1);  // the pool belongs to the training step
        return produce();
      });
    }
    ++cursor.position;
    return prefetcher_ ? on_current_stream(prefetcher_->take()) : produce();
  }

  const std::int64_t samples;
  const DataLoaderOptions options;
  Cursor cursor;

 private:
  std::int64_t own_samples() const {
    const Sampler& sampler = options.sampler;
    const std::int64_t left_over = options.drop_last ? 0 : samples % sampler.world_size;
    const bool has_extra = left_over > (sampler.pad ? 0 : sampler.rank);
    return samples / sampler.world_size + static_cast<int>(has_extra);
  }

  // The indices of this rank's samples from `first` on.
  Tensor indices(std::int64_t first, std::int64_t count) const {
    const Sampler& sampler = options.sampler;
    const std::int64_t* const order = options.shuffle ? order_.data<std::int64_t>() : nullptr;
    std::vector<std::int64_t> chosen(count);
    for (std::int64_t i = 0; i < count; ++i) {
      std::int64_t place = (first + i) * sampler.world_size + sampler.rank;
      if (place >= samples) place %= samples;
      chosen[i] = order != nullptr ? order[place] : place;
    }
    return tensor(chosen);
  }

  Batch produce() {
    const NoGradGuard no_grad;
    if (ahead_.position == batches()) {
      ahead_ = {.seed = ahead_.seed, .epoch = ahead_.epoch + 1};
      order_ = {};
    }
    const Cursor here = ahead_;
    ++ahead_.position;
    const std::int64_t first = here.position * options.batch_size;
    const std::int64_t count = std::min(options.batch_size, own_samples() - first);
    if (options.shuffle && !order_.defined()) {
      order_ = randperm(samples, {.generator = stream_of(here, 0)});
    }
    Batch batch = make_batch_(indices(first, count), batch_stream(here, options.sampler));
    return options.pin_memory && cuda::is_available() ? pinned(std::move(batch)) : batch;
  }

  MakeBatch make_batch_;
  // While there is a prefetcher, only its thread touches these two.
  Cursor ahead_;
  Tensor order_;
  std::optional<internal::Prefetcher<Batch>> prefetcher_;
};

DataLoader::DataLoader(TensorList tensors, const DataLoaderOptions& options)
    : DataLoader(rows_of(tensors), row_selector(tensors), options) {}

DataLoader::DataLoader(std::int64_t samples, MakeBatch make_batch, const DataLoaderOptions& options)
    : source_(std::make_unique<Source>(samples, std::move(make_batch), options)) {}

DataLoader::DataLoader(DataLoader&& other) noexcept = default;
DataLoader& DataLoader::operator=(DataLoader&& other) noexcept = default;
DataLoader::~DataLoader() = default;

std::int64_t DataLoader::size() const { return source_->batches(); }
std::int64_t DataLoader::epoch() const { return source_->cursor.epoch; }
std::int64_t DataLoader::position() const { return source_->cursor.position; }
std::optional<Batch> DataLoader::next() { return source_->next(); }

TensorDict DataLoader::state_dict() const {
  TensorDict state = internal::new_state();
  state["samples"] = state_number(source_->samples);
  state["batch_size"] = state_number(source_->joined_batch_size());
  state["seed"] = state_number(static_cast<std::int64_t>(source_->cursor.seed));
  state["epoch"] = state_number(epoch());
  state["position"] = state_number(position());
  return state;
}

void DataLoader::load_state_dict(const TensorDict& state) try {
  internal::StateReader reader(state);
  reader.take_size("samples", source_->samples);
  reader.take_size("batch_size", source_->joined_batch_size());
  const Cursor cursor = {
      .seed = static_cast<std::uint64_t>(reader.take_number<std::int64_t>("seed")),
      .epoch = reader.take_count("epoch"),
      .position = reader.take_number<std::int64_t>("position")};
  reader.finish();
  check(cursor.position >= 0 && cursor.position <= size(), "batch ", cursor.position, " of epoch ",
        cursor.epoch, " does not exist");
  source_->move_to(cursor);
} catch (const Error& error) {
  internal::rethrow_from("load_state_dict", error);
}

}  // namespace tessera::nn
