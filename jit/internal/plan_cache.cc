#include "tessera/jit/internal/plan_cache.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <string>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/jit/internal/describe.h"
#include "tessera/jit/internal/guards.h"
#include "tessera/jit/internal/plan.h"
#include "tessera/jit/internal/trace_backward.h"
#include "tessera/jit/internal/tracer.h"
#include "tessera/ops/wrapper/watching.h"

namespace tessera {
namespace {

constinit std::atomic<bool> fusion_enabled = true;

}  // namespace

bool jit::is_fusion_enabled() { return fusion_enabled.load(std::memory_order_relaxed); }
void jit::set_fusion_enabled(bool enabled) { fusion_enabled = enabled; }

namespace internal::jit {
namespace {

// What a trace led to, and all that it assumed.
struct Entry {
  bool suits(const Signature& signature) const { return words == signature.words && guards.hold(); }

  std::vector<std::int64_t> words;
  Guards guards;

  std::shared_ptr<const Plan> plan;  // null if such calls run eagerly
  std::string reason;                // why they do
  std::shared_ptr<const void> rest;  // of the result
};

// Returns what the result has beside its tensors.
std::shared_ptr<const void> trace_call(Tracer& tracer, TensorList arguments,
                                       Invocation& invocation) {
  std::vector<Tensor> stand_ins;
  for (const Tensor& argument : arguments) stand_ins.push_back(tracer.add_argument(argument));
  const ObserverScope observed(&tracer);
  TracedResult result = invocation.trace(stand_ins);
  Trace& trace = tracer.trace();
  for (Tensor& output : result.tensors) {
    // Each call returns a tensor of its own.
    if (output.defined() &&
        trace.buffer_of(tracer.value_of(output)).role == Buffer::Role::kConstant) {
      if (output.requires_grad()) tracer.refuse("makes a leaf that requires a gradient");
      output = dense_copy(output, output.dtype());
    }
    trace.outputs.push_back(tracer.value_of(output));
    trace.follows_base.push_back(output.defined() && impl_of(output).follows_base);
  }
  trace.forward_calls = trace.calls.size();
  trace_backward(tracer, result.tensors);
  return result.rest;
}

// Leaves the inputs as they were. Throws what the function throws, unless that is an Error, which
// an eager run may not have or may word better.
Entry make_entry(const Signature& signature, Invocation& invocation, Draws& draws) {
  Entry entry;
  entry.words = signature.words;
  const std::vector<Sighting> variables = look_at_variables();
  Trace trace;
  const DrawLog log(draws);
  Tracer tracer(trace, draws);
  try {
    entry.rest = trace_call(tracer, signature.tensors, invocation);
    if (tracer.has_failed_call()) entry.reason = "catches the error of an operator";
  } catch (const Error& error) {
    entry.reason = concat("fails when it is traced (", error.what(), ")");
  } catch (...) {
    if (tracer.refusal() == nullptr) {
      tracer.finish();
      throw;
    }
  }
  tracer.finish();
  if (tracer.refusal() != nullptr) entry.reason = tracer.refusal();
  if (undo_assignments(tracer, variables)) {
    entry.reason = "assigns to a parameter or buffer; write into it with copy_";
    return entry;  // with no guards, which each call would break
  }
  entry.guards = Guards(trace, variables);
  if (entry.reason.empty()) entry.plan = std::make_shared<const Plan>(std::move(trace));
  return entry;
}

// To a profiler, a plan is one call.
std::vector<Tensor> run_plan(const Plan& plan, TensorList inputs) {
  if (!is_watched()) return plan.run(inputs);
  static constexpr WatchedOperator kCompiled = {.name = "compiled",
                                                .key = "compiled",
                                                .parameters = "inputs",
                                                .form = WatchedOperator::Form::kPlain,
                                                .is_internal = false};
  WatchedCall call(kCompiled, inputs);
  std::vector<Tensor> results = run_plan(plan, inputs);
  call.end({results});
  return results;
}

}  // namespace

struct PlanCache::State {
  // The entry moves to the front.
  std::shared_ptr<const Entry> find(const Signature& signature, bool& may_trace) {
    const std::scoped_lock lock(mutex);
    may_trace = !is_frozen;
    const auto found =
        std::ranges::find_if(entries, [&](const auto& entry) { return entry->suits(signature); });
    if (found == entries.end()) return nullptr;
    std::rotate(entries.begin(), found, found + 1);
    return entries.front();
  }

  // Another thread may have traced the same call meanwhile. True the first time that one has to go.
  bool add(const Signature& signature, std::shared_ptr<const Entry> entry) {
    const std::scoped_lock lock(mutex);
    std::erase_if(entries, [&](const auto& old) {
      return old->guards.are_obsolete() || old->suits(signature);
    });
    entries.insert(entries.begin(), std::move(entry));
    if (std::ssize(entries) <= options.max_plans) return false;
    entries.pop_back();
    return !std::exchange(has_overflowed, true);
  }

  tessera::jit::CompileOptions options;
  std::mutex mutex;
  std::vector<std::shared_ptr<const Entry>> entries;  // the last one used first
  bool is_frozen = false;
  bool has_overflowed = false;
};

PlanCache::PlanCache(const tessera::jit::CompileOptions& options)
    : state_(std::make_unique<State>()) {
  check(options.max_plans > 0, "compile: max_plans must be positive, got ", options.max_plans);
  state_->options = options;
}

PlanCache::~PlanCache() = default;

bool PlanCache::is_in_use() {
  return tessera::jit::is_fusion_enabled() && observer == nullptr && !runs_eagerly;
}

void PlanCache::call(const Signature& signature, Invocation& invocation) {
  const auto run = [&](const Entry* entry) {
    if (entry == nullptr || !entry->plan) return invocation.run_eagerly();
    const TensorVector inputs = entry->plan->inputs_for(signature.tensors);
    if (!entry->plan->can_run_on(inputs)) return invocation.run_eagerly();
    invocation.deliver(entry->rest.get(), run_plan(*entry->plan, inputs));
  };
  bool may_trace = false;
  const std::shared_ptr<const Entry> known = state_->find(signature, may_trace);
  if (known || !may_trace) return run(known.get());

  Draws draws;
  const auto entry = std::make_shared<const Entry>(make_entry(signature, invocation, draws));
  if (!entry->plan && state_->options.strict) {
    fail("compile: the function cannot be traced, since it ", entry->reason);
  }
  {
    const DrawLog log(draws);  // the call gets the numbers that its trace took
    run(entry.get());
  }
  // Overlapping inputs may have led the trace down another path, and an error is not remembered.
  if (entry->plan && !entry->plan->can_run_on(entry->plan->inputs_for(signature.tensors))) return;
  if (state_->add(signature, entry)) {
    warn("compile: the function has needed more than max_plans = ", state_->options.max_plans,
         " plans, and may be traced over and over; pass numbers that change as tensors");
  }
  if (!entry->plan) warn("compile: the function runs eagerly, since it ", entry->reason);
}

tessera::jit::Graph PlanCache::graph() const {
  const std::scoped_lock lock(state_->mutex);
  check(!state_->entries.empty(), "graph: the function has not been traced; call it first");
  const Entry& entry = *state_->entries.front();
  check(entry.plan != nullptr, "graph: the function runs eagerly, since it ", entry.reason);
  return describe(*entry.plan);
}

std::int64_t PlanCache::plan_count() const {
  const std::scoped_lock lock(state_->mutex);
  return std::ranges::count_if(state_->entries,
                               [](const auto& entry) { return entry->plan != nullptr; });
}

void PlanCache::freeze() {
  const std::scoped_lock lock(state_->mutex);
  state_->is_frozen = true;
}

void PlanCache::clear() {
  const std::scoped_lock lock(state_->mutex);
  state_->entries.clear();
  state_->is_frozen = false;
}

}  // namespace internal::jit
}  // namespace tessera
