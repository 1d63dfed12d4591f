#include "tessera/nn/parallel/internal/replica.h"

#include <algorithm>
#include <utility>

#include "tessera/autograd/internal/history.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/observer.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal::distributed {
namespace {

using nn::NamedTensor;

constexpr double kMebibyte = 1 << 20;

// A pack keeps the order of dimensions in memory, so that must be the same everywhere too.
std::string layout_of(const char* kind, const std::vector<NamedTensor>& tensors) {
  std::string lines;
  for (const auto& [name, tensor] : tensors) {
    lines += concat("has the ", kind, " \"", name, "\" as ", describe(tensor));
    if (!tensor.is_contiguous()) {
      lines += concat(" with strides ", dense_strides(tensor.sizes(), tensor.strides()));
    }
    lines += '\n';
  }
  return lines;
}

std::vector<NamedTensor> filtered(std::vector<NamedTensor> parameters, bool requires_grad) {
  std::erase_if(parameters, [&](const NamedTensor& named) {
    return named.tensor.requires_grad() != requires_grad;
  });
  return parameters;
}

bool are_same(const std::vector<NamedTensor>& a, const std::vector<NamedTensor>& b) {
  return std::ranges::equal(
      a, b, [](const NamedTensor& x, const NamedTensor& y) { return x.tensor.is_same(y.tensor); });
}

std::uint32_t version_of(const Tensor& tensor) { return impl_of(tensor).storage->version(); }

std::string statement_of(const parallel::DistributedDataParallelOptions& options) {
  const auto text = [](bool flag) { return flag ? "true\n" : "false\n"; };
  return concat("makes a DistributedDataParallel\n",
                "has broadcast_buffers = ", text(options.broadcast_buffers),
                "has bucket_cap_mb = ", options.bucket_cap_mb,
                "\nhas find_unused_parameters = ", text(options.find_unused_parameters));
}

}  // namespace

Replica::Replica(const nn::Module& module, const parallel::DistributedDataParallelOptions& options)
    : module_(module), options_(options) {
  refuse_tracing("makes a DistributedDataParallel");
  std::vector<NamedTensor> state = module.named_parameters();
  const std::vector<NamedTensor> buffers = module.named_buffers();
  Group& group = Group::get();
  const auto turn = group.take_turn();
  group.agree(statement_of(options) + layout_of("parameter", filtered(state, true)) +
              layout_of("frozen parameter", filtered(state, false)) + layout_of("buffer", buffers));
  check(options.bucket_cap_mb >= 0, "bucket_cap_mb must be a number that is not negative, got ",
        options.bucket_cap_mb);
  check(!state.empty(), "module has no parameters");

  // In the order in which they were compared.
  std::ranges::stable_partition(state,
                                [](const auto& named) { return named.tensor.requires_grad(); });
  state.insert(state.end(), buffers.begin(), buffers.end());
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : state) {
    check_writable(tensor, name);
    group.check_device(tensor.device());
    tensors.push_back(tensor);
  }
  group.agree("broadcasts its model");  // a rank for which those checks fail is elsewhere
  broadcast_all(tensors);
  refresh();
  note_shared_buffers();
}

bool Replica::is_concerned(ListRef<const GradCell*> cells) const {
  if (std::this_thread::get_id() == thread_) return true;
  return std::ranges::any_of(module_.parameters(), [&](const Tensor& parameter) {
    return std::ranges::find(cells, cell_of(parameter).get()) != cells.end();
  });
}

void Replica::refresh() {
  std::vector<NamedTensor> parameters = module_.named_parameters();
  check(!parameters.empty(), "the module of a DistributedDataParallel has been moved away");
  parameters = filtered(std::move(parameters), true);
  if (!gradients_ || !are_same(parameters, trained_)) {
    gradients_ = std::make_unique<GradientBuckets>(parameters, options_.bucket_cap_mb * kMebibyte,
                                                   gradients_.get());
    trained_layout_ = layout_of("parameter", parameters);
    trained_ = std::move(parameters);
  }

  if (!options_.broadcast_buffers || Group::get().size() == 1) return;
  std::vector<NamedTensor> buffers = module_.named_buffers();
  if (are_same(buffers, buffers_)) return;
  for (const auto& [name, tensor] : buffers) check_writable(tensor, name);
  buffer_states_.resize(buffers.size());
  for (std::size_t i = 0; i < std::min(buffers.size(), buffers_.size()); ++i) {
    if (!buffers[i].tensor.is_same(buffers_[i].tensor)) buffer_states_[i] = {};
  }
  buffer_layout_ = layout_of("buffer", buffers);
  buffers_ = std::move(buffers);
}

void Replica::note_shared_buffers() {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    buffer_states_[i].shared_version = version_of(buffers_[i].tensor);
  }
}

void Replica::report(Ballot& ballot) const {
  gradients_->report(ballot);
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    ballot.cast(buffer_states_[i].shared_version != version_of(buffers_[i].tensor));
  }
}

void Replica::learn(Ballot& ballot) {
  has_gradients_ = gradients_->learn(ballot);
  for (BufferState& state : buffer_states_) state.differs = ballot.next().has_value();
  if (has_gradients_ && !options_.find_unused_parameters) gradients_->check_all_used();
}

// A model that the pass has reached on no rank is left alone. Its graph may be waiting for another.
void Replica::apply() {
  if (!has_gradients_) return;
  gradients_->apply();
  std::vector<Tensor> changed;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (buffer_states_[i].differs) changed.push_back(buffers_[i].tensor);
  }
  broadcast_all(changed);
  note_shared_buffers();
}

}  // namespace tessera::internal::distributed
