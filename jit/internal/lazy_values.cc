#include "tessera/jit/internal/lazy_values.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <string_view>
#include <utility>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"

namespace tessera::internal::jit {
namespace {

// Bounds the arguments that are kept alive.
constexpr std::size_t kMostPostponed = 256;

bool is_large_loop(const Call& call, TensorList tensors) {
  if (call.op == nullptr || call.op->pointwise == nullptr) return false;
  DimVector shape;
  for (const Tensor& tensor : tensors) {
    if (tensor.is_cuda() || !broadcast_into(shape, tensor.sizes())) return false;
  }
  return checked_numel(shape) > kGrainElements;
}

// It does the same whatever the elements are, and undoes every broadcast.
bool is_sum(const Call& call) { return std::string_view(call.name()) == "sum"; }

}  // namespace

void LazyValues::add_placeholder(int value, const Tensor& tensor) {
  gradients_.insert(buffer_of(value));
  if (tensor.is_cuda()) return fill_elements(tensor, 0);
  unset_.insert(buffer_of(value));
}

bool LazyValues::reads_gradient(const Call& call) const {
  return std::ranges::any_of(call.inputs,
                             [&](int value) { return gradients_.contains(buffer_of(value)); });
}

// Whether a write could change what a postponed call reads, or be undone by one.
bool LazyValues::is_in_the_way(const Call& call, ListRef<std::size_t> targets) const {
  return std::ranges::any_of(targets, [&](std::size_t position) {
    const int buffer = buffer_of(call.inputs[position]);
    const auto is_in_it = [&](int value) { return buffer_of(value) == buffer; };
    return trace_.buffers[buffer].is_input() ||  // which may overlap another
           postponed_.contains(buffer) ||
           std::ranges::any_of(std::views::keys(arguments_), is_in_it);
  });
}

bool LazyValues::begin(const Call& call, TensorList tensors, ListRef<std::size_t> targets) {
  if (calls_.size() == kMostPostponed || is_in_the_way(call, targets)) catch_up();
  is_skipped_ = is_large_loop(call, tensors) && (targets.empty() || reads_gradient(call));
  if (is_skipped_) return true;

  // The forward pass catches up at every kernel, so that it holds no more memory than eager mode.
  const bool is_kernel = call.op == nullptr || call.op->pointwise == nullptr;
  const auto is_postponed = [&](int value) { return postponed_.contains(buffer_of(value)); };
  if ((is_kernel && gradients_.empty()) || std::ranges::any_of(call.inputs, is_postponed)) {
    catch_up();
  }
  for (std::size_t i = 0; i < tensors.size() && !is_sum(call); ++i) {
    if (unset_.erase(buffer_of(call.inputs[i])) == 0) continue;
    const Storage& memory = *impl_of(tensors[i]).storage;
    std::memset(memory.data, 0, memory.bytes);
  }
  return false;
}

void LazyValues::end(TensorList tensors, const Tensor& result) {
  const Call& call = trace_.calls.back();
  if (!reads_gradient(call)) {
    if (is_skipped_) postpone(tensors, result);
    return;
  }
  for (const std::size_t input : call.written) gradients_.insert(buffer_of(call.inputs[input]));
  for (const int value : call.results) {
    if (value == kNone || call.is_view) continue;
    gradients_.insert(buffer_of(value));
    if (is_skipped_ || (is_sum(call) && unset_.contains(buffer_of(call.inputs[0])))) {
      unset_.insert(buffer_of(value));
    }
  }
}

void LazyValues::postpone(TensorList tensors, const Tensor& result) {
  const Call& call = trace_.calls.back();
  forget_unused_results();
  calls_.push_back(trace_.calls.size() - 1);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (postponed_.contains(buffer_of(call.inputs[i]))) continue;
    arguments_.try_emplace(call.inputs[i], tensors[i].detach());
  }
  postponed_.insert(buffer_of(call.results[0]));
  results_[buffer_of(call.results[0])] = result.detach();
}

void LazyValues::forget_unused_results() {
  std::erase_if(results_, [](const auto& entry) { return is_exclusive(entry.second); });
}

void LazyValues::catch_up() {
  forget_unused_results();
  const std::vector<std::size_t> calls = std::exchange(calls_, {});
  const std::map<int, Tensor> arguments = std::exchange(arguments_, {});
  std::map<int, Tensor> results = std::exchange(results_, {});
  postponed_.clear();

  std::map<int, const Call*> last_readers;
  std::vector<const Call*> needed;
  for (const std::size_t number : std::views::reverse(calls)) {
    const Call& call = trace_.calls[number];
    const int buffer = buffer_of(call.results[0]);
    if (!results.contains(buffer) && !last_readers.contains(buffer)) continue;
    needed.push_back(&call);
    for (const int value : call.inputs) last_readers.try_emplace(buffer_of(value), &call);
  }
  for (const Call* const call : std::views::reverse(needed)) {
    std::vector<Tensor> tensors;
    tensors.reserve(call->inputs.size());
    for (const int value : call->inputs) {
      tensors.push_back(arguments.contains(value)
                            ? arguments.at(value)
                            : view_of(results.at(buffer_of(value)), trace_.values[value].layout));
    }
    const Buffer& buffer = trace_.buffer_of(call->results[0]);
    Tensor& result = results[buffer_of(call->results[0])];
    if (!result.defined()) {
      result = allocate_strided(buffer.layout.sizes, buffer.layout.strides, buffer.options);
    }
    pointwise_into(result, "result", *call->op->pointwise, pointwise_arguments(*call, tensors));
    for (const int value : call->inputs) {
      if (last_readers.at(buffer_of(value)) == call) results.erase(buffer_of(value));
    }
  }
}

}  // namespace tessera::internal::jit
