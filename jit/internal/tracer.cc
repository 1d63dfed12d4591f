#include "tessera/jit/internal/tracer.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "tessera/autograd/internal/geometry.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/pointwise/fusing.h"

namespace tessera::internal::jit {

using Role = Buffer::Role;

Tracer::~Tracer() {
  for (const Backup& backup : std::views::reverse(backups_)) {
    copy_elements(backup.target, backup.values);
  }
}

void Tracer::refuse(const char* reason) {
  if (refusal_ == nullptr) refusal_ = reason;
  drop_call();
  fail("a compiled function ", reason);
}

void Tracer::drop_call() noexcept {
  skips_pointwise_loops = false;
  call_ = {};
  tensors_.clear();
  writes_.clear();
}

int Tracer::add_value(const Tensor& tensor, int buffer, std::int64_t offset) {
  const int value = static_cast<int>(trace_.values.size());
  trace_.values.push_back(
      {.buffer = buffer, .layout = layout_of(tensor, offset), .is_number = is_number(tensor)});
  values_[&impl_of(tensor)] = value;
  return value;
}

int Tracer::add_buffer(Role role, const Tensor& tensor) {
  const int number = static_cast<int>(trace_.buffers.size());
  const bool is_kept = role == Role::kCaptured || role == Role::kConstant;
  trace_.buffers.push_back({.role = role,
                            .options = tensor.options(),
                            .layout = layout_of(tensor),
                            .value = add_value(tensor, number, 0),
                            .tensor = is_kept ? tensor : Tensor(),
                            .requires_grad = tensor.requires_grad()});
  if (trace_.buffers.back().is_input()) {
    trace_.inputs.push_back(number);
    inputs_.push_back(tensor);
  }
  return trace_.buffers.back().value;
}

int Tracer::add_view(const Tensor& view, const Tensor& source, int source_value) {
  if (view.dtype() != source.dtype()) refuse("views a tensor as another dtype");
  const Value& known = trace_.values[source_value];
  const std::int64_t distance = (impl_of(view).data - impl_of(source).data) / view.element_size();
  return add_value(view, known.buffer, view.numel() == 0 ? 0 : known.layout.offset + distance);
}

Tensor Tracer::add_argument(const Tensor& argument) {
  const ObserverScope unobserved(nullptr);
  Tensor stand_in = with_requires_grad(argument.detach(), argument.requires_grad());
  add_buffer(Role::kArgument, stand_in);
  return stand_in;
}

Tensor Tracer::add_placeholder(Role role, const Tensor& like) {
  const ObserverScope unobserved(nullptr);
  Tensor placeholder = allocate_like(Geometry(like));
  lazy_.add_placeholder(add_buffer(role, placeholder), placeholder);
  return placeholder;
}

int Tracer::value_of(const Tensor& tensor) {
  if (!tensor.defined()) return kNone;
  const auto found = values_.find(&impl_of(tensor));
  if (found == values_.end()) {
    return add_buffer(is_number(tensor) ? Role::kConstant : Role::kCaptured, tensor);
  }
  trace_.values[found->second].is_number = is_number(tensor);  // `detach` sets it afterwards
  return found->second;
}

bool Tracer::prepare_values() {
  std::vector<std::size_t> targets;
  targets.reserve(writes_.size());
  for (const PossibleWrite& write : writes_) targets.push_back(write.input);
  return lazy_.begin(call_, tensors_, targets);
}

void Tracer::finish_computed_call(const Tensor& result) {
  trace_.calls.push_back(std::exchange(call_, {}));
  const ObserverScope unobserved(nullptr);
  lazy_.end(std::exchange(tensors_, {}), result);
}

void Tracer::finish_call() {
  trace_.calls.push_back(std::exchange(call_, {}));
  tensors_.clear();
}

void Tracer::allocated(const Tensor& tensor) {
  call_.kind = Call::Kind::kAllocate;
  call_.results = {add_buffer(Role::kLocal, tensor)};
  finish_call();
}

void Tracer::made_constant(const Tensor& tensor) { add_buffer(Role::kConstant, tensor); }

void Tracer::aliased(const Tensor& alias, const Tensor& source) {
  add_inputs(source);
  call_.kind = Call::Kind::kAlias;
  call_.is_view = true;
  call_.results = {add_view(alias, source, call_.inputs[0])};
  finish_call();
}

void Tracer::copy(const Tensor& to, const Tensor& from) {
  const ObserverScope unobserved(nullptr);
  write(to);
  write(from);
  call_.kind = Call::Kind::kCopy;
  prepare_write(0, /*is_certain=*/true);
  prepare_values();
  copy_elements(to, from);
  settle_writes();
  finish_computed_call({});
}

void Tracer::fill(const Tensor& to, Scalar value) {
  const ObserverScope unobserved(nullptr);
  write(to);
  write(value);
  call_.kind = Call::Kind::kFill;
  prepare_write(0, /*is_certain=*/true);
  prepare_values();
  fill_elements(to, value);
  settle_writes();
  finish_computed_call({});
}

void Tracer::assume(std::shared_ptr<const bool> flag) {
  if (std::ranges::count(trace_.assumptions, flag, &Assumption::flag) > 0) return;
  const bool value = *flag;
  trace_.assumptions.push_back({.flag = std::move(flag), .value = value});
}

void Tracer::offer_buffer(Tensor& sum) {
  for (std::size_t input = 0; input < sums_.size(); ++input) {
    if (&sums_[input] != &sum || trace_.slopes[input].accumulator != kNone) continue;
    sum = add_placeholder(Role::kAccumulator, inputs_[input]);
    trace_.slopes[input].accumulator = value_of(sum);
  }
}

void Tracer::add_inputs(TensorList tensors) {
  for (const Tensor& tensor : tensors) {
    call_.inputs.push_back(value_of(tensor));
    call_.requires_grad.push_back(tensor.defined() && tensor.requires_grad());
    tensors_.push_back(tensor);
  }
}

void Tracer::write_none() { call_.arguments.emplace_back(); }
void Tracer::write(const Tensor& tensor) { write(TensorList(tensor)); }
void Tracer::write(IntList ints) { call_.arguments.emplace_back(ints.to_vector()); }
void Tracer::write(FloatList floats) { call_.arguments.emplace_back(floats.to_vector()); }
void Tracer::write(Scalar number) { call_.arguments.emplace_back(number); }
void Tracer::write(Device device) { call_.arguments.emplace_back(device); }
void Tracer::write(const Generator& generator) { call_.arguments.emplace_back(generator); }
void Tracer::write(std::string_view text) { call_.arguments.emplace_back(std::string(text)); }

void Tracer::write(TensorList tensors) {
  call_.arguments.emplace_back(Tensors{tensors.size()});
  add_inputs(tensors);
}

void Tracer::write(SubscriptList subscripts) {
  const std::vector<Tensor> arrays = arrays_of(subscripts);
  call_.arguments.emplace_back(Subscripts{without_arrays(subscripts), {arrays.size()}});
  add_inputs(arrays);
}

bool Tracer::is_recorded() const {
  return call_.grad_enabled && std::ranges::count(call_.requires_grad, true) > 0;
}

void Tracer::prepare_write(std::size_t input, bool is_certain) {
  const Tensor& target = tensors_[input];
  if (!target.defined()) return;
  const Buffer& buffer = trace_.buffer_of(call_.inputs[input]);
  if (buffer.role == Role::kConstant) refuse("writes to a tensor that it made from a literal");
  if (buffer.is_input() && is_certain && is_recorded()) {
    refuse("changes the history of an input by writing to it");
  }
  writes_.push_back({.input = input,
                     .is_certain = is_certain,
                     .version = impl_of(target).storage->version(),
                     .backup = buffer.is_input() ? dense_copy(target, target.dtype()) : Tensor()});
}

void Tracer::settle_writes() {
  for (const PossibleWrite& write : std::exchange(writes_, {})) {
    const Tensor& target = tensors_[write.input];
    if (!write.is_certain && impl_of(target).storage->version() == write.version) continue;
    call_.written.push_back(write.input);
    trace_.buffers[trace_.values[call_.inputs[write.input]].buffer].is_written = true;
    if (write.backup.defined()) backups_.push_back({target.detach(), write.backup});
  }
}

void Tracer::begin_call(const TracedOperator& op) {
  observer = nullptr;
  call_.op = &op;
  call_.grad_enabled = is_grad_enabled();
  draws_before_ = draws_.size();
  // Its offset counts from the start of the memory, and its view may reach beyond its input.
  if (std::string_view(op.name) == "as_strided" && trace_.buffer_of(call_.inputs[0]).is_input()) {
    refuse("calls as_strided on an input");
  }
  if (op.is_in_place) prepare_write(0, /*is_certain=*/true);
  std::size_t input = 0;
  for (std::size_t position = 0; op.updated >> position != 0; ++position) {
    const auto* const tensors = std::get_if<Tensors>(&call_.arguments[position]);
    for (std::size_t i = 0; tensors != nullptr && i < tensors->count; ++i, ++input) {
      if ((op.updated >> position & 1) != 0) prepare_write(input, /*is_certain=*/false);
    }
  }
  skips_pointwise_loops = prepare_values();
}

int Tracer::add_result(const Tensor& result) {
  if (!result.defined()) return kNone;
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (!result.is_same(tensors_[i])) continue;
    // Autograd would give the history to an alias, which a replay could not tell from `detach`.
    if (is_recorded()) refuse("calls a kernel that returns its own argument");
    return call_.inputs[i];
  }
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].defined() && impl_of(tensors_[i]).storage == impl_of(result).storage) {
      return add_view(result, tensors_[i], call_.inputs[i]);
    }
  }
  call_.is_view = false;
  return add_buffer(Role::kLocal, result);
}

void Tracer::end_call(ListRef<TensorList> results) {
  skips_pointwise_loops = false;
  settle_writes();
  if (call_.op->pointwise != nullptr) {
    call_.types = pointwise_types(*call_.op->pointwise, pointwise_arguments(call_, tensors_));
  }
  observer = this;
  call_.is_random = draws_.size() != draws_before_;
  call_.is_view = call_.written.empty() && !call_.is_random && !results.empty();
  for (const TensorList tensors : results) {
    for (const Tensor& result : tensors) call_.results.push_back(add_result(result));
  }
  finish_computed_call(results.empty() || results[0].empty() ? Tensor() : results[0][0]);
}

void Tracer::abandon_call() noexcept {
  observer = this;
  has_failed_call_ = true;
  drop_call();
}

}  // namespace tessera::internal::jit
