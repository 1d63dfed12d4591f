#include "tessera/nn/parallel/internal/gradient_buckets.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "tessera/autograd/internal/history.h"
#include "tessera/autograd/internal/streams.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/div.h"

namespace tessera::internal::distributed {
namespace {

// The first parameters' bucket leaves when the pass is over, so all of its time is waited for.
constexpr double kLastBucketBytes = 1 << 20;

constexpr int kMostNamesInError = 8;

}  // namespace

GradientBuckets::GradientBuckets(const std::vector<nn::NamedTensor>& parameters, double cap_bytes,
                                 const GradientBuckets* previous) {
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : parameters) {
    Parameter parameter = {.name = name, .tensor = tensor, .cell = cell_of(tensor)};
    if (previous != nullptr) {
      const auto found = previous->positions_.find(parameter.cell.get());
      parameter.is_touched =
          found != previous->positions_.end() && previous->parameters_[found->second].is_touched;
    }
    positions_.emplace(parameter.cell.get(), parameters_.size());
    parameters_.push_back(std::move(parameter));
    tensors.push_back(tensor);
  }
  if (Group::get().size() == 1) return;

  const auto sets = partition(tensors, std::min(kLastBucketBytes, cap_bytes), cap_bytes);
  for (const std::vector<std::size_t>& members : std::views::reverse(sets)) {
    for (const std::size_t member : members) parameters_[member].bucket = buckets_.size();
    const Parameter& first = parameters_[members.front()];
    buckets_.push_back({.members = members,
                        .statement = concat("averages the bucket of \"", first.name, "\""),
                        .device = first.tensor.device()});
  }
}

void GradientBuckets::note(const GradCell& cell) {
  const auto found = positions_.find(&cell);
  if (found == positions_.end()) return;
  Parameter& parameter = parameters_[found->second];
  parameter.is_touched = true;
  if (buckets_.empty()) return;
  Bucket& bucket = buckets_[parameter.bucket];
  bucket.is_current = false;
  if (std::exchange(parameter.is_awaited, false)) --bucket.awaited;
  Group::get().follow_current_stream(bucket.device);
}

void GradientBuckets::propose(ListRef<const GradCell*> expected, Ballot& ballot) {
  for (Parameter& parameter : parameters_) parameter.is_awaited = false;
  for (const GradCell* const cell : expected) {
    const auto found = positions_.find(cell);
    if (found != positions_.end()) parameters_[found->second].is_awaited = true;
  }
  for (Bucket& bucket : buckets_) {
    bucket.awaited = std::ranges::count_if(
        bucket.members, [&](std::size_t i) { return parameters_[i].is_awaited; });
    ballot.cast(bucket.awaited > 0);
  }
}

void GradientBuckets::adopt(Ballot& ballot) {
  next_ = 0;
  for (Bucket& bucket : buckets_) {
    bucket.is_planned = ballot.next().has_value();
    bucket.is_current = false;
    Group::get().follow_current_stream(bucket.device);  // for what earlier passes have left
  }
}

bool GradientBuckets::expects_any() const {
  return std::ranges::any_of(parameters_, &Parameter::is_awaited);
}

// On a GPU this is work for the collectives' stream, which has followed that of each gradient.
void GradientBuckets::fill(Bucket& bucket) {
  const cuda::StreamId stream = Group::get().stream(bucket.device);
  const StreamScope scope(stream);
  if (!bucket.pack.whole.defined()) {
    std::vector<Tensor> tensors(bucket.members.size());
    std::ranges::transform(bucket.members, tensors.begin(),
                           [&](std::size_t i) { return parameters_[i].tensor; });
    bucket.pack = allocate_pack(tensors, compute_dtype(tensors[0].dtype()));
  }
  for (std::size_t i = 0; i < bucket.members.size(); ++i) {
    const Tensor grad = parameters_[bucket.members[i]].tensor.grad();
    if (!grad.defined()) {
      fill_elements(bucket.pack.parts[i], 0);
      continue;
    }
    copy_elements(bucket.pack.parts[i], grad);
    if (grad.is_cuda()) cuda::record_stream(grad, stream);
  }
  bucket.is_current = true;
}

bool GradientBuckets::send_full(bool keeps_last) {
  for (; next_ < buckets_.size(); ++next_) {
    Bucket& bucket = buckets_[next_];
    if (!bucket.is_planned) continue;
    if (bucket.awaited > 0 || (keeps_last && next_ + 1 == buckets_.size())) return false;
    fill(bucket);
    Group::get().start_sum(bucket.statement, bucket.pack.whole);
  }
  return true;
}

void GradientBuckets::sum_now(Bucket& bucket) {
  fill(bucket);
  Group::get().agree(bucket.statement);
  Group::get().all_reduce(bucket.pack.whole, parallel::ReduceOp::kSum);
}

void GradientBuckets::send_rest() {
  for (; next_ < buckets_.size(); ++next_) {
    if (buckets_[next_].is_planned) sum_now(buckets_[next_]);
  }
}

void GradientBuckets::report(Ballot& ballot) const {
  for (const Parameter& parameter : parameters_) {
    const bool has_news = parameter.has_news();
    ballot.cast(has_news);
    ballot.cast(!has_news);
  }
  for (const Bucket& bucket : buckets_) ballot.cast(!bucket.is_current);
}

bool GradientBuckets::learn(Ballot& ballot) {
  for (Parameter& parameter : parameters_) {
    parameter.is_used_anywhere = ballot.next().has_value();
    parameter.lacking_rank = ballot.next();
  }
  for (Bucket& bucket : buckets_) bucket.is_current = !ballot.next().has_value();
  return std::ranges::any_of(parameters_, &Parameter::is_used_anywhere);
}

void GradientBuckets::check_all_used() const {
  std::string names;
  int count = 0;
  for (const Parameter& parameter : parameters_) {
    if (!parameter.lacking_rank || ++count > kMostNamesInError) continue;
    const bool is_only_some = parameter.is_used_anywhere;
    names += concat(count > 1 ? ", \"" : "\"", parameter.name, "\"",
                    is_only_some ? concat(" on rank ", *parameter.lacking_rank) : "");
  }
  if (count == 0) return;
  fail("DistributedDataParallel got no gradient for ", names,
       count > kMostNamesInError ? concat(" and ", count - kMostNamesInError, " more") : "",
       ". Freeze what is never used, or give it {.find_unused_parameters = true}");
}

void GradientBuckets::apply() {
  const NoGradGuard no_grad;
  Group& group = Group::get();
  const auto is_used = [&](std::size_t i) { return parameters_[i].is_used_anywhere; };
  for (Bucket& bucket : buckets_) {
    if (!bucket.is_current && std::ranges::any_of(bucket.members, is_used)) sum_now(bucket);
  }
  for (const Bucket& bucket : buckets_) {
    group.rejoin_current_stream(bucket.device);
    for (std::size_t i = 0; i < bucket.members.size(); ++i) {
      if (!is_used(bucket.members[i])) continue;
      const Tensor& tensor = parameters_[bucket.members[i]].tensor;
      if (!tensor.grad().defined()) tensor.set_grad(allocate_like(tensor, tensor.options()));
      div_out(tensor.grad(), bucket.pack.parts[i], group.size());
    }
  }
  for (Parameter& parameter : parameters_) parameter.is_touched = false;
}

}  // namespace tessera::internal::distributed
