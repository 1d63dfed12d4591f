#include "tessera/jit/internal/lower.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <string_view>
#include <utility>

#include "tessera/jit/internal/contents.h"
#include "tessera/jit/internal/identities.h"
#include "tessera/ops/pointwise/fusing.h"

namespace tessera::internal::jit {
namespace {

// A fused sum keeps float64 totals for each thread's share. For a large result of short sums, those
// would cost more than storing the terms.
constexpr std::int64_t kShortSum = 16;
constexpr std::int64_t kManySums = 1 << 12;

// By bits, so that 0 and -0 differ. Generators and subscripts never count as equal.
bool are_equal(const Argument& a, const Argument& b) {
  if (a.index() != b.index()) return false;
  return std::visit(
      [&]<typename T>(const T& first) {
        const T& second = std::get<T>(b);
        if constexpr (std::is_same_v<T, Scalar>) {
          const auto bits = [](Scalar x) { return std::bit_cast<std::uint64_t>(x.to<double>()); };
          return first.dtype() == second.dtype() && first == second && bits(first) == bits(second);
        } else if constexpr (std::equality_comparable<T>) {
          return first == second;
        } else {
          return false;
        }
      },
      a);
}

class Lowering {
 public:
  Lowering(const Trace& trace, Schedule& schedule)
      : trace_(trace),
        schedule_(schedule),
        terms_(schedule.terms),
        contents_(trace, schedule, schedule.forward.steps) {}

  void run() {
    lower_calls(0, trace_.forward_calls, schedule_.forward);
    for (const int value : trace_.outputs) {
      schedule_.forward.outputs.push_back(contents_.in_memory(value));
    }
    for (const int buffer : trace_.inputs) contents_.in_memory(trace_.buffers[buffer].value);
    store_for_backward_kernels();
    lower_calls(trace_.forward_calls, trace_.calls.size(), schedule_.backward);
    store_gradients();
  }

 private:
  // A kernel's call, with the versions that its inputs had.
  struct Made {
    Step step;
    std::vector<int> versions;
  };

  const Layout& layout_of(int value) const { return trace_.values[value].layout; }
  DType dtype_of(int value) const { return trace_.buffer_of(value).options.dtype; }
  Device device_of(int value) const { return trace_.buffer_of(value).options.device; }

  void lower_calls(std::size_t begin, std::size_t end, Pass& pass) {
    steps_ = &pass.steps;
    made_.clear();
    for (std::size_t i = begin; i < end; ++i) {
      contents_.move_to(i, pass.steps);
      const Call& call = trace_.calls[i];
      if (call.is_view || call.kind == Call::Kind::kAllocate) continue;
      if (const Fuser fuser = fuser_of(call)) {
        (this->*fuser)(call);
      } else {
        call_kernel(call);
      }
    }
    contents_.move_to(end, pass.steps);
  }

  using Fuser = void (Lowering::*)(const Call&);

  // Beside the pointwise operators, these are the ones that a loop can do.
  Fuser fuser_of(const Call& call) const {
    static constexpr std::pair<std::string_view, Fuser> kByName[] = {
        {"clone", &Lowering::fuse_copy},
        {"to_copy", &Lowering::fuse_copy},
        {"copy_", &Lowering::fuse_copy},
        {"fill_", &Lowering::fuse_copy},
        {"zeros", &Lowering::fuse_fill<0>},
        {"zeros_like", &Lowering::fuse_fill<0>},
        {"zero_", &Lowering::fuse_fill<0>},
        {"ones", &Lowering::fuse_fill<1>},
        {"ones_like", &Lowering::fuse_fill<1>},
        {"sum", &Lowering::fuse_sum},
        {"dropout_with_key", &Lowering::fuse_dropout},
        {"dropout_with_key_", &Lowering::fuse_dropout}};
    const auto suits_loop = [&](int value) {
      return value != kNone && layout_of(value).numel() > 0;
    };
    if (!std::ranges::all_of(call.inputs, suits_loop) ||
        !std::ranges::all_of(call.results, suits_loop)) {
      return nullptr;
    }
    if (call.types) return &Lowering::fuse_pointwise;
    const auto* const found = std::ranges::find(kByName, std::string_view(call.name()),
                                                [](const auto& entry) { return entry.first; });
    if (found == std::end(kByName)) return nullptr;
    return found->second == &Lowering::fuse_dropout || stays_on_device(call) ? found->second
                                                                             : nullptr;
  }

  // Copies between devices are the runtime's. A number in the function's text is on every device.
  bool stays_on_device(const Call& call) const {
    return std::ranges::all_of(call.inputs, [&](int value) {
      const Buffer& buffer = trace_.buffer_of(value);
      return buffer.options.device == device_of(target_of(call)) ||
             (buffer.role == Buffer::Role::kConstant && buffer.options.device.is_cpu() &&
              buffer.layout.numel() == 1);
    });
  }

  static int target_of(const Call& call) {
    return call.results.empty() ? call.inputs[0] : call.results[0];
  }

  // Returns the shape that the call computes over.
  IntList prepare(const Call& call, ListRef<int> read) {
    const IntList shape = layout_of(target_of(call)).sizes;
    for (const int value : read) {
      // A GPU's loop gets a CPU's scalar as a number, so the CPU computes it first.
      if (device_of(value) != device_of(target_of(call))) contents_.in_memory(value);
      contents_.prepare_read(value, shape);
    }
    contents_.prepare_write(target_of(call));
    return shape;
  }

  void finish(const Call& call, int term) {
    contents_.write(target_of(call), terms_.cast(term, dtype_of(target_of(call))));
  }

  // Converts as the pointwise driver does, so that the bits are eager mode's.
  void fuse_pointwise(const Call& call) {
    const PointwiseOperator& op = *call.op->pointwise;
    const PointwiseTypes types = call.types.value_or(PointwiseTypes());
    const IntList shape = prepare(call, call.inputs);
    Term term = {.kind = Term::Kind::kApply,
                 .dtype = op.returns_bool ? DType::kBool : types.compute,
                 .op = call.op,
                 .compute = types.compute};
    const int* input = call.inputs.data();
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
      const DType read_as = argument_dtype(op.parameters[k].kind, types.compute);
      if (const auto* const number = std::get_if<Scalar>(&call.arguments[k])) {
        term.operands.push_back(terms_.constant(*number, read_as));
        continue;
      }
      int operand = contents_.read(*input++, shape);
      if ((types.rounded >> k & 1) != 0) operand = terms_.cast(operand, types.common);
      term.operands.push_back(terms_.cast(operand, read_as));
    }
    const bool is_gradient = steps_ == &schedule_.backward.steps;
    const int result = add_unless_identity(terms_, std::move(term), is_gradient);
    finish(call, op.returns_bool ? result : terms_.cast(result, types.common));
  }

  void fuse_copy(const Call& call) {
    if (call.kind == Call::Kind::kFill) {
      prepare(call, {});
      return finish(call,
                    terms_.constant(std::get<Scalar>(call.arguments[1]), dtype_of(call.inputs[0])));
    }
    const int source = call.inputs.back();
    finish(call, contents_.read(source, prepare(call, source)));
  }

  template <int kValue>
  void fuse_fill(const Call& call) {
    prepare(call, {});
    finish(call, terms_.constant(kValue, dtype_of(target_of(call))));
  }

  // Coins go by row-major position, and a CPU's loop flips them a row at a time.
  void fuse_dropout(const Call& call) {
    const Layout& layout = layout_of(target_of(call));
    const Layout positions =
        spread({.sizes = layout.sizes, .strides = dims_of(contiguous_strides(layout.sizes))});
    if (device_of(target_of(call)).is_cpu() && layout.numel() > 1 &&
        spread(layout).strides != positions.strides && layout.strides.back() != 1) {
      return call_kernel(call);
    }
    const int key = contents_.in_memory(call.inputs[1]).block;
    const IntList shape = prepare(call, call.inputs[0]);
    const DType compute = compute_dtype(dtype_of(call.inputs[0]));
    const auto p = std::get<Scalar>(call.arguments[2]).to<double>();
    finish(call,
           terms_.add({.kind = Term::Kind::kDropout,
                       .dtype = compute,
                       .operands = {terms_.cast(contents_.read(call.inputs[0], shape), compute)},
                       .bits = std::bit_cast<std::uint64_t>(p),
                       .block = key,
                       .strides = positions.strides}));
  }

  // The result of a sum, spread over the shape of its input.
  Layout totals_of(const Call& call) const {
    const Dims& shape = layout_of(call.inputs[0]).sizes;
    const auto& dims = std::get<std::vector<std::int64_t>>(call.arguments[1]);
    const std::uint64_t summed =
        dims.empty() ? ~std::uint64_t{0} : dim_mask(dims, std::ssize(shape));
    const Layout result = spread(layout_of(call.results[0]));
    Layout totals = {.sizes = shape, .strides = {}};
    const bool keeps_dims = result.sizes.size() == shape.size();
    for (std::size_t axis = 0, next = 0; axis < shape.size(); ++axis) {
      const bool is_summed = (summed >> axis & 1) != 0;
      totals.strides.push_back(is_summed ? 0 : result.strides[next]);
      if (keeps_dims || !is_summed) ++next;
    }
    return totals;
  }

  void fuse_sum(const Call& call) {
    const int input = call.inputs[0];
    const int result = call.results[0];
    const DType dtype = dtype_of(result);
    const Layout& whole = layout_of(result);
    const std::int64_t length = layout_of(input).numel() / whole.numel();
    if (dtype != dtype_of(input) || (dtype != DType::kFloat32 && dtype != DType::kFloat64) ||
        (length < kShortSum && whole.numel() > kManySums) ||
        !is_dense(whole.sizes, whole.strides)) {
      return call_kernel(call);
    }
    const Layout totals = totals_of(call);
    contents_.prepare_read(input, totals.sizes);
    const int term = contents_.read(input, totals.sizes);
    if (!terms_[term].is_computed()) return call_kernel(call);
    const Region region = {contents_.in_memory(result).block, totals};
    steps_->push_back({.stores = {{.region = region, .term = term, .is_sum = true}}});
  }

  // Whether another buffer may stand for the value's, and it for another.
  bool can_share(int value) const {
    if (value == kNone) return true;
    const auto is_in_it = [&](int output) {
      return output != kNone && trace_.values[output].buffer == trace_.values[value].buffer;
    };
    const Buffer& buffer = trace_.buffer_of(value);
    return buffer.value == value && !buffer.is_written &&
           std::ranges::none_of(trace_.outputs, is_in_it);
  }

  // Reuses the results of an equal call, or else remembers this one.
  bool repeats_earlier_call(const Step& step) {
    const Call& call = *step.call;
    if (call.is_random || !call.written.empty() || step.inputs.empty() ||
        !std::ranges::all_of(call.results, [&](int value) { return can_share(value); })) {
      return false;
    }
    Made made = {.step = step, .versions = {}};
    for (const Region& input : step.inputs) {
      made.versions.push_back(input.block == kNone ? 0 : contents_.version_of(input.block));
    }
    std::vector<Made>& similar = made_[{call.op, step.inputs[0].block}];
    const auto earlier = std::ranges::find_if(similar, [&](const Made& other) {
      const Call& first = *other.step.call;
      return other.versions == made.versions && other.step.inputs == step.inputs &&
             first.grad_enabled == call.grad_enabled && first.requires_grad == call.requires_grad &&
             std::ranges::equal(first.arguments, call.arguments, are_equal);
    });
    if (earlier == similar.end()) {
      similar.push_back(std::move(made));
      return false;
    }
    for (std::size_t i = 0; i < call.results.size(); ++i) {
      if (step.results[i] != kNone) contents_.share(call.results[i], earlier->step.results[i]);
    }
    return true;
  }

  void call_kernel(const Call& call) {
    Step step = {.call = &call};
    for (const int value : call.inputs) step.inputs.push_back(contents_.in_memory(value));
    for (const int value : call.results) {
      const bool is_new = value != kNone && trace_.buffer_of(value).value == value &&
                          std::ranges::count(call.inputs, value) == 0;
      step.results.push_back(is_new ? trace_.values[value].buffer : kNone);
    }
    if (repeats_earlier_call(step)) return;
    for (const std::size_t input : call.written) contents_.clear_for(step.inputs[input]);
    steps_->push_back(std::move(step));
  }

  // These would be stored anyway, and the forward pass has their terms at hand.
  void store_for_backward_kernels() {
    for (const Call& call : trace_.backward()) {
      if (call.is_view || fuser_of(call) != nullptr) continue;
      for (const int value : call.inputs) contents_.in_memory(value);
    }
  }

  // Equal gradients are stored once.
  void store_gradients() {
    std::vector<Region>& outputs = schedule_.backward.outputs;
    std::vector<int> terms;
    for (const Slope& slope : trace_.slopes) {
      const int value = slope.gradient;
      const bool is_whole = value != kNone && layout_of(value) == trace_.buffer_of(value).layout;
      const int term = is_whole ? contents_.whole_term(value) : kNone;
      std::size_t equal = 0;
      while (equal < terms.size() &&
             (term == kNone || terms[equal] != term || outputs[equal].layout != layout_of(value) ||
              schedule_.blocks[outputs[equal].block].options.device != device_of(value))) {
        ++equal;
      }
      outputs.push_back(equal < terms.size() ? outputs[equal] : contents_.in_memory(value));
      terms.push_back(term);
    }
  }

  const Trace& trace_;
  Schedule& schedule_;
  Terms& terms_;
  Contents contents_;
  std::vector<Step>* steps_ = nullptr;
  std::map<std::pair<const TracedOperator*, int>, std::vector<Made>> made_;
};

}  // namespace

Schedule lower(const Trace& trace) {
  Schedule schedule;
  Lowering(trace, schedule).run();
  return schedule;
}

}  // namespace tessera::internal::jit
