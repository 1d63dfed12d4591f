#include "tessera/jit/internal/program.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "tessera/autograd/internal/postponed.h"
#include "tessera/autograd/internal/recording.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"

namespace tessera::internal::jit {
namespace {

std::vector<int> blocks_of(const Schedule& schedule, const Step& step) {
  std::vector<int> blocks;
  for (const Region& region : schedule.reads_of(step)) blocks.push_back(region.block);
  for (const Region& region : schedule.writes_of(step)) blocks.push_back(region.block);
  return blocks;
}

int block_updated_by(const Step& step) {
  if (step.is_loop() || step.call->written.size() != 1) return kNone;
  return step.inputs[step.call->written.front()].block;
}

// A smaller weight stays in cache in any order, and too little of a larger one does.
constexpr std::int64_t kLeastWeightBytes = 512 << 10;
constexpr std::int64_t kMostWeightBytes = 16 << 20;

// Whether the step only computes its results, and reads a large block that all runs may share.
bool streams_weight(const Schedule& schedule, const Step& step, const std::vector<bool>& given) {
  if (step.is_loop() || step.call->is_random || !step.call->written.empty() ||
      step.call->is_check())
    return false;
  return std::ranges::any_of(step.inputs, [&](const Region& region) {
    if (region.block == kNone || !given[region.block]) return false;
    const TensorOptions& options = schedule.blocks[region.block].options;
    const std::int64_t bytes = region.layout.numel() * size_of(options.dtype);
    return !options.device.is_cuda() && bytes >= kLeastWeightBytes && bytes <= kMostWeightBytes;
  });
}

bool reads_result_of(const Step& step, const Step& earlier) {
  return std::ranges::any_of(step.inputs, [&](const Region& region) {
    return region.block != kNone && std::ranges::count(earlier.results, region.block) > 0;
  });
}

// Also marks it as seen.
bool is_new(std::vector<bool>& seen, int block) {
  if (block == kNone || seen[block]) return false;
  seen[block] = true;
  return true;
}

bool has_layout(const Tensor& tensor, const Layout& layout) {
  return tensor.sizes() == IntList(layout.sizes) && tensor.strides() == IntList(layout.strides);
}

}  // namespace

Tensor tensor_at(const Frame& frame, const Region& region) {
  if (region.block == kNone) return {};
  const Tensor& whole = frame[region.block];
  if (region.layout.offset == 0 && has_layout(whole, region.layout) &&
      is_number(whole) == region.is_number) {
    return whole;
  }
  Tensor view = view_of(whole, region.layout);
  impl_of(view).is_number = region.is_number;
  return view;
}

Program::Program(const Schedule& schedule, const Pass& pass, std::vector<bool> given,
                 std::vector<bool> kept)
    : schedule_(schedule) {
  const std::vector<bool> given_at_start = given;
  std::vector<bool> is_used = given;
  is_used.flip();  // so that only the given ones are new
  for (const Step& step : pass.steps) {
    Stage& stage = stages_.emplace_back(Stage{.step = &step});
    if (step.is_loop() && schedule.device_of(step).is_cuda()) {
      stage.gpu_loop = build_gpu_loop(schedule, step);
    } else if (step.is_loop()) {
      stage.loop = build_loop(schedule, step);
    }
    for (const int block : step.results) is_new(given, block);  // the kernel allocates these
    for (const int block : blocks_of(schedule, step)) {
      if (is_new(given, block)) stage.allocated.push_back(block);
      if (is_new(is_used, block)) stage.first_given.push_back(block);
    }
  }
  for (std::size_t block = 0; block < kept.size(); ++block) {
    const auto number = static_cast<int>(block);
    if (std::ranges::count(pass.outputs, number, &Region::block) > 0) kept[block] = true;
    if (kept[block] && is_new(given, number)) never_written_.push_back(number);
    if (kept[block] && is_new(is_used, number)) passed_on_.push_back(number);
  }
  for (Stage& stage : std::views::reverse(stages_)) {
    for (const int block : blocks_of(schedule, *stage.step)) {
      if (is_new(kept, block)) stage.freed.push_back(block);
    }
  }
  count_updates();
  find_turning_stages(given_at_start);
}

void Program::count_updates() {
  std::vector<int> updates(schedule_.blocks.size());
  for (Stage& stage : std::views::reverse(stages_)) {
    stage.updated = block_updated_by(*stage.step);
    if (stage.updated != kNone) stage.later_updates = updates[stage.updated]++;
  }
}

// A cell multiplies by each of its weights in turn. If together they outgrow a cache, each evicts
// the next just before its use. In the opposite order, the last one is still there.
void Program::find_turning_stages(const std::vector<bool>& given) {
  for (auto first = stages_.begin(); first != stages_.end(); first += first->turning) {
    const auto joins = [&](auto stage) {
      return streams_weight(schedule_, *stage->step, given) &&
             std::none_of(first, stage, [&](const Stage& earlier) {
               return reads_result_of(*stage->step, *earlier.step);
             });
    };
    auto end = first;
    while (end != stages_.end() && joins(end)) ++end;
    first->turning = std::max<std::ptrdiff_t>(end - first, 1);
    turns_ |= first->turning > 1;
  }
}

void Program::allocate(Frame& frame, const std::vector<int>& blocks) const {
  for (const int block : blocks) {
    const auto& [options, layout] = schedule_.blocks[block];
    frame[block] = allocate_strided(layout.sizes, layout.strides, options);
  }
}

void Program::zero_if_missing(Frame& frame, const std::vector<int>& blocks) const {
  for (const int block : blocks) {
    if (frame[block].defined()) continue;
    allocate(frame, {block});
    fill_elements(frame[block], 0);
  }
}

void Program::call(Frame& frame, const Step& step) const {
  const Call& call = *step.call;
  // A kernel may leave out the results that only a backward pass needs, so it is told of one.
  const bool shows_grad = call.grad_enabled && call.results.size() > 1;
  TensorVector inputs;
  for (const Region& region : step.inputs) {
    Tensor input = tensor_at(frame, region);
    if (shows_grad && input.defined() &&
        input.requires_grad() != call.requires_grad[inputs.size()]) {
      input = with_requires_grad(input.detach(), call.requires_grad[inputs.size()]);
    }
    inputs.push_back(std::move(input));
  }
  const GradModeGuard mode(shows_grad);
  TensorVector results;
  try {
    results = replay(call, inputs, Via::kKernel);
  } catch (const Error& error) {
    rethrow_from(call.name(), error);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const int block = step.results[i];
    if (block == kNone) continue;
    const Layout& traced = schedule_.blocks[block].layout;
    check(results[i].defined() && results[i].sizes() == IntList(traced.sizes), call.name(),
          " gave a result of another shape than in the trace, ", traced.sizes,
          "; its entry needs 'sized_by_values'");
    if (has_layout(results[i], traced)) {
      if (impl_of(results[i]).base) unlink_view(results[i]);
      frame[block] = std::move(results[i]);
    } else {
      frame[block] = allocate_strided(traced.sizes, traced.strides, results[i].options());
      copy_elements(frame[block], results[i]);
    }
  }
}

void Program::call(Frame& frame, const Stage& stage, ListRef<Accumulator> accumulators) const {
  const auto* const found = std::ranges::find(accumulators, stage.updated, &Accumulator::block);
  if (found == accumulators.end()) return call(frame, *stage.step);
  const Loan loan(*found->sink, frame[found->block], stage.later_updates);
  call(frame, *stage.step);
}

void Program::run(Frame& frame, const Stage& stage, ListRef<Accumulator> accumulators) const {
  if (stage.loop) {
    stage.loop->run(frame);
  } else if (stage.gpu_loop) {
    stage.gpu_loop->run(frame);
  } else {
    call(frame, stage, accumulators);
  }
}

void Program::run(Frame& frame, ListRef<Accumulator> accumulators) const {
  const bool backwards = turns_ && !ran_backwards_.load(std::memory_order_relaxed);
  if (turns_) ran_backwards_.store(backwards, std::memory_order_relaxed);
  for (std::size_t first = 0; first < stages_.size(); first += stages_[first].turning) {
    const ListRef<Stage> group(&stages_[first], stages_[first].turning);
    for (const Stage& stage : group) {
      allocate(frame, stage.allocated);
      zero_if_missing(frame, stage.first_given);
    }
    for (std::size_t i = 0; i < group.size(); ++i) {
      run(frame, group[backwards ? group.size() - 1 - i : i], accumulators);
    }
    for (const Stage& stage : group) {
      for (const int block : stage.freed) frame[block] = {};
    }
  }
  allocate(frame, never_written_);
  zero_if_missing(frame, passed_on_);
}

}  // namespace tessera::internal::jit
