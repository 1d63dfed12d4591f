#include "tessera/jit/internal/program.h"

#include <algorithm>
#include <ranges>
#include <utility>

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

void Program::run(Frame& frame) const {
  for (const Stage& stage : stages_) {
    allocate(frame, stage.allocated);
    zero_if_missing(frame, stage.first_given);
    if (stage.loop) {
      stage.loop->run(frame);
    } else if (stage.gpu_loop) {
      stage.gpu_loop->run(frame);
    } else {
      call(frame, *stage.step);
    }
    for (const int block : stage.freed) frame[block] = {};
  }
  allocate(frame, never_written_);
  zero_if_missing(frame, passed_on_);
}

}  // namespace tessera::internal::jit
