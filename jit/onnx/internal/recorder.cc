#include "tessera/jit/onnx/internal/recorder.h"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/operand.h"
#include "tessera/jit/onnx/internal/aliases.h"
#include "tessera/jit/onnx/internal/mapping.h"
#include "tessera/ops/wrapper/listener.h"
#include "tessera/ops/wrapper/tracing.h"

namespace tessera::internal::onnx {
namespace {

using Form = WatchedOperator::Form;

// A constant up to this size is kept as numbers, each of which may depend on a dynamic axis.
constexpr std::int64_t kMaxExplainedElements = 32;

const Tensor* tensor_argument(const OperatorCall& call, std::string_view name) {
  const auto* const tensor = std::get_if<Tensor>(call.find(name));
  return tensor != nullptr && tensor->defined() ? tensor : nullptr;
}

const Scalar* number_argument(const OperatorCall& call, std::string_view name) {
  return std::get_if<Scalar>(call.find(name));
}

// What an operator that does not work in place writes to all the same.
const Tensor* updated_argument(const OperatorCall& call) {
  const std::string_view key = call.op->key;
  if (key == "embedding" && number_argument(call, "max_norm")) {
    return tensor_argument(call, "weight");
  }
  if (key != "batch_norm" && key != "instance_norm") return nullptr;
  const char* const flag = key == "batch_norm" ? "training" : "use_input_stats";
  return number_argument(call, flag)->to<bool>() ? tensor_argument(call, "running_mean") : nullptr;
}

// The parameter whose values decide the size of the result, if there is one.
std::string_view sizing_parameter(const OperatorCall& call) {
  const std::string_view key = call.op->key;
  if (key == "masked_select") return "mask";
  if (key.starts_with("nonzero")) return "input";
  if (key.starts_with("repeat_interleave.") && !number_argument(call, "output_size")) {
    return "repeats";
  }
  if (key == "one_hot" && number_argument(call, "num_classes")->to<std::int64_t>() < 0) {
    return "input";
  }
  if (key == "index" && has_mask(std::get<std::vector<Subscript>>(call.arguments[1]))) {
    return "indices";
  }
  return "";
}

// Whether such a call copies may depend on sizes, and the trace must not.
bool keeps_value(const OperatorCall& call, TensorList results) {
  const std::string_view name = call.op->name;
  return (name == "clone" || name == "contiguous" || name == "detach" || name == "to") &&
         results[0].dtype() == std::get<Tensor>(call.arguments[0]).dtype();
}

// The listener hears operators. The observer, which is off inside a step, learns of all else that
// happens to tensors.
class Recorder final : public CallListener, public CallObserver {
 public:
  explicit Recorder(const TensorDict& weight_names) : weight_names_(weight_names) {}

  Trace run(const Function& function, TensorList inputs) {
    for (const Tensor& input : inputs) {
      const int value = trace_.add_value(input);
      trace_.values[value].reads_inputs = true;
      bind(input, value);
    }
    std::vector<Tensor> outputs;
    try {
      const NoGradGuard no_grad;
      const ObserverScope observing(this);
      const Listening listening(*this);
      outputs = function(inputs);
    } catch (...) {
      if (refusal_.empty()) throw;
    }
    // The function may have caught the refusal, or wrapped it.
    if (!refusal_.empty()) throw Untraceable(refusal_);
    if (!failed_call_.empty()) {
      refuse_because(concat("goes on after an error of ", failed_call_));
    }
    for (const Tensor& output : outputs) trace_.outputs.push_back(value_of(output));
    return std::move(trace_);
  }

 private:
  // Holding the tensor keeps another from getting its address.
  struct Known {
    Tensor tensor;
    std::shared_ptr<Alias> alias;
  };

  void begin(const OperatorCall& call) override {
    if (step_depth_ == 0) {
      if (depth_ == 0) caller_ = call.op->name;
      if (call.op->form == Form::kInPlace) check_target(std::get<Tensor>(call.arguments[0]));
      if (const Tensor* const updated = updated_argument(call)) refuse_write(*updated);
    }
    ++depth_;
    // An out form is the plain one and a copy.
    if (step_depth_ == 0 && call.op->form != Form::kOut && find_mapping(call.op->key)) open_step();
  }

  void end(const OperatorCall& call, TensorList results) override {
    if (depth_ == step_depth_) add_call(call, results);
    leave_call();
  }

  void abandon(const OperatorCall& /*call*/) noexcept override {
    failed_call_ = caller_;
    leave_call();
  }

  // The innermost call, which has no mapping, turns out to be a kernel.
  void begin_call(const TracedOperator& op) override {
    if (depth_ == 0) refuse_because(concat("calls ", op.name, " unheard"));
    open_step();
  }

  void open_step() {
    step_depth_ = depth_;
    observer = nullptr;
  }

  void leave_call() {
    if (depth_ == step_depth_) {
      step_depth_ = 0;
      observer = this;
    }
    if (--depth_ == 0) caller_ = {};
  }

  void allocated(const Tensor& tensor) override {
    const IntList sizes = tensor.sizes();
    const Argument size = {.name = "size", .numbers = {sizes.begin(), sizes.end()}};
    bind(tensor, add_step("empty", {size}, tensor));
  }

  void made_constant(const Tensor& tensor) override {
    if (!is_number(tensor)) bind(tensor, add_constant(tensor));
  }

  void aliased(const Tensor& alias, const Tensor& source) override {
    if (is_number(source)) return;
    if (!is_same_view(alias, source)) refuse("takes a view without an operator");
    bind(alias, alias_of(source));
  }

  void copy(const Tensor& to, const Tensor& from) override {
    const ObserverScope unobserved(nullptr);
    add_copy(to, from);
    copy_elements(to, from);
  }

  void fill(const Tensor& to, Scalar value) override {
    const ObserverScope unobserved(nullptr);
    add_copy(to, wrap_number(value));
    fill_elements(to, value);
  }

  [[noreturn]] void refuse(const char* reason) override {
    const bool is_clear = caller_.empty() || std::string_view(reason).ends_with(caller_);
    refuse_because(is_clear ? reason : concat(reason, ", in ", caller_));
  }

  // A trace takes its arguments from the listener, and has no use for the rest.
  void assume(std::shared_ptr<const bool> /*flag*/) override {}
  void offer_buffer(Tensor& /*sum*/) override {}
  void end_call(ListRef<TensorList> /*results*/) override {}
  void abandon_call() noexcept override {}
  void write_none() override {}
  void write(const Tensor& /*tensor*/) override {}
  void write(TensorList /*tensors*/) override {}
  void write(SubscriptList /*subscripts*/) override {}
  void write(IntList /*ints*/) override {}
  void write(FloatList /*floats*/) override {}
  void write(Scalar /*number*/) override {}
  void write(Device /*device*/) override {}
  void write(const Generator& /*generator*/) override {}
  void write(std::string_view /*text*/) override {}

  [[noreturn]] void refuse_because(const std::string& reason) {
    if (refusal_.empty()) refusal_ = "the model cannot be traced: it " + reason;
    throw Untraceable(refusal_);
  }

  [[noreturn]] void refuse_write(const Tensor& state) {
    const std::string name = name_of_weight(state, weight_names_);
    refuse_because(concat("changes ", name.empty() ? "a tensor that it captures" : name, " in ",
                          caller_, ", and an ONNX model has no state (is a module still in ",
                          "training mode?)"));
  }

  // Before the write, so that a refused export changes nothing.
  void check_target(const Tensor& target) {
    if (!target.defined()) return;
    const Tensor& weight = alias_of(target)->root().weight;
    if (weight.defined()) refuse_write(weight);
  }

  void bind(const Tensor& tensor, std::shared_ptr<Alias> alias) {
    known_[&impl_of(tensor)] = {tensor, std::move(alias)};
  }

  void bind(const Tensor& tensor, int value) {
    bind(tensor, std::make_shared<Alias>(Alias{.value = value}));
  }

  // A tensor that is not known yet has been captured.
  std::shared_ptr<Alias> alias_of(const Tensor& tensor) {
    if (const auto found = known_.find(&impl_of(tensor)); found != known_.end()) {
      return found->second.alias;
    }
    for (const std::shared_ptr<Alias>& alias : weights_) {
      if (is_same_view(alias->weight, tensor)) return alias;
    }
    const int value = add_step(kWeightKey, {}, tensor);
    trace_.steps.back().tensor = tensor;
    return weights_.emplace_back(std::make_shared<Alias>(Alias{.value = value, .weight = tensor}));
  }

  int value_of(const Tensor& tensor) {
    return is_number(tensor) ? add_constant(tensor) : read_alias(trace_, *alias_of(tensor));
  }

  int add_step(std::string_view key, std::vector<Argument> arguments, const Tensor& result) {
    const int value = trace_.add_value(result);
    append_step(trace_, {key, caller_.empty() ? "tensor" : caller_, std::move(arguments), {value}});
    return value;
  }

  int add_constant(const Tensor& tensor) {
    const ObserverScope unobserved(nullptr);
    const bool is_small = tensor.numel() <= kMaxExplainedElements;
    Argument elements = {.name = "elements"};
    if (is_small && tensor.is_floating_point()) {
      for (const double x : tensor.to_vector<double>()) elements.numbers.emplace_back(x);
    } else if (is_small) {
      for (const std::int64_t x : tensor.to_vector<std::int64_t>())
        elements.numbers.emplace_back(x);
    }
    const int value = add_step(kConstantKey, {std::move(elements)}, tensor);
    trace_.values[value].is_number = is_number(tensor);
    if (!is_small) trace_.steps.back().tensor = dense_copy(on_device(tensor, kCPU), tensor.dtype());
    return value;
  }

  void add_copy(const Tensor& to, const Tensor& from) {
    check_target(to);
    const int value = add_step("copy_", {{"input", {value_of(to)}}, {"src", {value_of(from)}}}, to);
    write_alias(trace_, *alias_of(to), value);
  }

  void add_subscript(Argument& argument, const Subscript& subscript) {
    using Kind = Subscript::Kind;
    argument.text += "isneba"[static_cast<int>(subscript.kind())];
    if (subscript.kind() == Kind::kArray) {
      argument.values.push_back(value_of(subscript.array()));
    } else if (subscript.kind() == Kind::kSlice) {
      const auto& [start, stop, step] = subscript.slice();
      argument.numbers.insert(
          argument.numbers.end(),
          {start.value_or(0), stop.value_or(std::numeric_limits<std::int64_t>::max()), step});
    } else if (subscript.kind() == Kind::kInteger || subscript.kind() == Kind::kBool) {
      argument.numbers.emplace_back(subscript.integer());
    }
  }

  static TensorList tensors_in(const CallArgument& given) {
    if (const auto* const list = std::get_if<std::vector<Tensor>>(&given)) return *list;
    const auto* const tensor = std::get_if<Tensor>(&given);
    return tensor != nullptr && tensor->defined() ? TensorList(*tensor) : TensorList();
  }

  Argument convert(std::string_view name, const CallArgument& given) {
    Argument argument = {.name = name};
    for (const Tensor& tensor : tensors_in(given)) argument.values.push_back(value_of(tensor));
    if (const auto* const number = std::get_if<Scalar>(&given)) {
      argument.numbers = {*number};
    } else if (const auto* const ints = std::get_if<Ints>(&given)) {
      argument.numbers.assign(ints->begin(), ints->end());
    } else if (const auto* const reals = std::get_if<std::vector<double>>(&given)) {
      argument.numbers.assign(reals->begin(), reals->end());
    } else if (const auto* const text = std::get_if<std::string>(&given)) {
      argument.text = *text;
    } else if (const auto* const subscripts = std::get_if<std::vector<Subscript>>(&given)) {
      for (const Subscript& subscript : *subscripts) add_subscript(argument, subscript);
    }
    return argument;
  }

  // Binds a result of the last step, which is a view if it shares memory with an argument.
  void bind_result(const OperatorCall& call, const Tensor& result, std::size_t position) {
    const std::size_t index = trace_.steps.size() - 1;
    const Step& step = trace_.steps[index];
    Alias alias = {.value = step.results[position]};
    for (std::size_t a = 0; a < call.arguments.size() && !alias.parent; ++a) {
      const TensorList tensors = tensors_in(call.arguments[a]);
      for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (impl_of(tensors[i]).storage != impl_of(result).storage || is_number(tensors[i]))
          continue;
        if (result.is_same(tensors[i])) return;
        // A list may have several views of one tensor, and then one result for each.
        if (alias.parent && i != position) continue;
        alias.parent = alias_of(tensors[i]);
        alias.parent_value = step.arguments[a].values[i];
        alias.origin = {.step = index, .argument = a, .item = i, .result = position};
      }
    }
    bind(result, std::make_shared<Alias>(std::move(alias)));
  }

  void add_call(const OperatorCall& call, TensorList results) {
    // Tensors that only this holds will not be seen again.
    std::erase_if(known_, [](const auto& entry) { return entry.first->unique(); });
    if (keeps_value(call, results)) {
      const auto& input = std::get<Tensor>(call.arguments[0]);
      if (impl_of(input).storage != impl_of(results[0]).storage) {
        bind(results[0], value_of(input));
      } else if (!is_number(input)) {
        bind(results[0], alias_of(input));
      }
      return;
    }

    Step step = {call.op->key, caller_};
    std::string_view names = call.op->parameters;
    for (const CallArgument& argument : call.arguments) {
      const std::string_view name = names.substr(0, names.find(' '));
      names.remove_prefix(std::min(name.size() + 1, names.size()));
      step.arguments.push_back(convert(name, argument));
    }
    if (const Argument* const sizing = step.find(sizing_parameter(call))) {
      step.is_sized_by_inputs = std::ranges::any_of(
          sizing->values, [&](int value) { return trace_.values[value].reads_inputs; });
    }
    for (const Tensor& result : results) {
      if (result.defined()) step.results.push_back(trace_.add_value(result));
    }
    append_step(trace_, std::move(step));

    if (call.op->form == Form::kInPlace) {
      return write_alias(trace_, *alias_of(results[0]), trace_.steps.back().results[0]);
    }
    std::size_t position = 0;
    for (const Tensor& result : results) {
      if (result.defined()) bind_result(call, result, position++);
    }
  }

  const TensorDict& weight_names_;
  Trace trace_;
  std::unordered_map<const TensorImpl*, Known> known_;
  std::vector<std::shared_ptr<Alias>> weights_;
  int depth_ = 0;       // of the calls that have begun and not ended
  int step_depth_ = 0;  // of the one that is becoming a step, if any
  std::string_view caller_;
  std::string_view failed_call_;
  std::string refusal_;
};

}  // namespace

Trace record(const Function& function, TensorList inputs, const TensorDict& weight_names) {
  return Recorder(weight_names).run(function, inputs);
}

std::string name_of_weight(const Tensor& weight, const TensorDict& weight_names) {
  for (const auto& [name, tensor] : weight_names) {
    if (tensor.defined() && is_same_view(tensor, weight)) return name;
  }
  return "";
}

}  // namespace tessera::internal::onnx
