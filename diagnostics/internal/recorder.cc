#include "tessera/diagnostics/internal/recorder.h"

#include <algorithm>
#include <new>
#include <utility>

#include "tessera/autograd/internal/node.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/memory.h"
#include "tessera/cuda/device.h"
#include "tessera/diagnostics/internal/arguments.h"

namespace tessera::internal {
namespace {

constinit thread_local Recorder* current_recorder = nullptr;
constinit thread_local std::uint64_t last_span = 0;

// Without this, a call would be charged for queuing its kernels and no more.
void wait_for_gpu(TensorList tensors) {
  const auto* const found = std::ranges::find_if(
      tensors, [](const Tensor& tensor) { return tensor.defined() && tensor.is_cuda(); });
  if (found != tensors.end()) tessera::cuda::synchronize(found->device());
}

}  // namespace

// Stops the recorder's clock while it lives.
class Recorder::Pause {
 public:
  explicit Pause(Recorder& recorder) : recorder_(recorder), is_outermost_(!recorder.paused_at_) {
    if (is_outermost_) recorder.paused_at_ = Clock::now();
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() {
    if (is_outermost_) recorder_.origin_ += Clock::now() - *std::exchange(recorder_.paused_at_, {});
  }

 private:
  Recorder& recorder_;
  bool is_outermost_;
};

Recorder::Recorder() {
  check(current_recorder == nullptr, "Profiler: another profiler is recording this thread");
  listening_.emplace(static_cast<CallListener&>(*this));
  node_listening_.emplace(static_cast<NodeListener&>(*this));
  current_recorder = this;
}

Recorder::~Recorder() {
  if (current_recorder == this) current_recorder = nullptr;
}

Recorder* Recorder::current() { return current_recorder; }

void Recorder::stop() {
  if (!listening_) return;
  check(std::this_thread::get_id() == thread_,
        "Profiler: stop must be called on the thread that is being recorded");
  if (!open_spans_.empty()) close(open_spans_.front().id);
  open_calls_.clear();
  listening_.reset();
  node_listening_.reset();
  current_recorder = nullptr;
}

// Only during a Pause.
std::int64_t Recorder::now() const {
  return std::chrono::nanoseconds(*paused_at_ - origin_).count();
}

std::uint64_t Recorder::open(Span::Kind kind, std::string name, std::string inputs) {
  const Pause pause(*this);
  const bool is_recursive = std::ranges::any_of(
      open_spans_, [&](const OpenSpan& around) { return around.span.name == name; });
  open_spans_.push_back({.id = ++last_span,
                         .span = {.kind = kind,
                                  .name = std::move(name),
                                  .inputs = std::move(inputs),
                                  .is_recursive = is_recursive,
                                  .start = now()}});
  return last_span;
}

void Recorder::close(std::uint64_t id) noexcept {
  const Pause pause(*this);
  if (std::ranges::count(open_spans_, id, &OpenSpan::id) == 0) return;
  while (!open_spans_.empty() && open_spans_.back().id >= id) {
    Span span = std::move(open_spans_.back().span);
    open_spans_.pop_back();
    span.time = now() - span.start;
    span.self_time += span.time;
    span.bytes += span.self_bytes;
    span.live_bytes = memory_stats().allocated_bytes;
    if (!open_spans_.empty()) {
      open_spans_.back().span.self_time -= span.time;
      open_spans_.back().span.bytes += span.bytes;
    }
    try {
      spans_.push_back(std::move(span));
    } catch (const std::bad_alloc&) {
      return;  // A destructor may be calling. The program's next allocation reports it.
    }
  }
}

void Recorder::begin(const OperatorCall& call) {
  const Pause pause(*this);
  const std::vector<Tensor> inputs = tensors_of(call);
  wait_for_gpu(inputs);
  OpenCall opened;
  for (const Tensor& input : inputs) opened.known.push_back(impl_of(input).storage);
  open_calls_.reserve(open_calls_.size() + 1);
  if (!call.op->is_internal) {
    opened.span = open(Span::Kind::kOperator, call.op->name, describe(inputs));
  }
  open_calls_.push_back(std::move(opened));
}

void Recorder::end(const OperatorCall& call, TensorList results) {
  try {
    wait_for_gpu(results);
    const Pause pause(*this);
    const bool allocates = call.op->form == WatchedOperator::Form::kPlain && !open_spans_.empty();
    for (const Tensor& result : results) {
      if (!result.defined()) continue;
      const Storage* const storage = impl_of(result).storage;
      std::vector<const Storage*>& known = open_calls_.back().known;
      if (allocates && std::ranges::count(known, storage) == 0) {
        open_spans_.back().span.self_bytes += storage->bytes;
        known.push_back(storage);
      }
      if (open_calls_.size() > 1) open_calls_.end()[-2].known.push_back(storage);
    }
    close_call();
  } catch (...) {
    close_call();
    throw;
  }
}

void Recorder::begin(const Node& node) {
  const Pause pause(*this);
  open_calls_.reserve(open_calls_.size() + 1);
  open_calls_.push_back({.span = open(Span::Kind::kBackward, node.name), .known = {}});
}

void Recorder::end(const Node& /*node*/, ListRef<GradientSink> /*sinks*/) { close_call(); }
void Recorder::abandon(const OperatorCall& /*call*/) noexcept { close_call(); }
void Recorder::abandon(const Node& /*node*/) noexcept { close_call(); }

void Recorder::close_call() noexcept {
  close(open_calls_.back().span);
  open_calls_.pop_back();
}

}  // namespace tessera::internal
