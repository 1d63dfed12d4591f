#include "tessera/jit/onnx/internal/graph.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <set>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"

namespace tessera::internal::onnx {
namespace {

// Equal constants up to this size are stored once.
constexpr std::int64_t kMaxSharedBytes = 1024;

template <typename T>
void append_bytes(std::string& key, const T* items, std::size_t count) {
  key.append(std::to_string(count)).append(":");
  if (count > 0) key.append(reinterpret_cast<const char*>(items), count * sizeof(T));
}

std::string describe(const Node& node, std::size_t results) {
  std::string key = concat(node.type, " ", results, " ");
  append_bytes(key, node.inputs.data(), node.inputs.size());
  for (const Attribute& attribute : node.attributes) {
    key += attribute.name;
    append_bytes(key, attribute.ints.data(), attribute.ints.size());
    append_bytes(key, attribute.floats.data(), attribute.floats.size());
    append_bytes(key, attribute.text.data(), attribute.text.size());
  }
  return key;
}

std::vector<int> ids_of(ListRef<Value> values) {
  std::vector<int> ids;
  for (const Value& value : values) ids.push_back(value.id());
  return ids;
}

void mark_needs(const Node& node, std::vector<bool>& is_needed) {
  for (const std::vector<int>* const ids : {&node.inputs, &node.outputs}) {
    for (const int id : *ids) {
      if (id != kNoValue) is_needed[id] = true;
    }
  }
  if (!node.body) return;
  for (const int id : node.body->inputs) is_needed[id] = true;
  for (const Node& inner : node.body->nodes) mark_needs(inner, is_needed);
}

}  // namespace

int Value::opset() const { return graph_->opset(); }
DType Value::dtype() const { return graph_->info(id_).dtype; }
bool Value::has_shape() const { return graph_->info(id_).shape.has_value(); }
Ints Value::shape() const { return graph_->info(id_).shape.value(); }
std::int64_t Value::dim() const { return std::ssize(graph_->info(id_).shape.value()); }

Attribute::Attribute(const char* key, int value) : Attribute(key, std::int64_t{value}) {}
Attribute::Attribute(const char* key, std::int64_t value)
    : name(key), type(Type::kInt), ints(1, value) {}
Attribute::Attribute(const char* key, double value)
    : name(key), type(Type::kFloat), floats(1, static_cast<float>(value)) {}
Attribute::Attribute(const char* key, std::string_view value)
    : name(key), type(Type::kString), text(value) {}
Attribute::Attribute(const char* key, Ints values)
    : name(key), type(Type::kInts), ints(std::move(values)) {}
Attribute::Attribute(const char* key, std::vector<float> values)
    : name(key), type(Type::kFloats), floats(std::move(values)) {}

Value Graph::add_value(DType dtype, std::string name) {
  values_.push_back({dtype, std::move(name)});
  return {*this, static_cast<int>(values_.size()) - 1};
}

Value Graph::input(std::string name, DType dtype) {
  const Value value = add_value(dtype, std::move(name));
  main_.inputs.push_back(value.id());
  return value;
}

Value Graph::weight(const Tensor& tensor, std::string name) {
  const Value value = add_value(tensor.dtype(), std::move(name));
  values_.back().shape = tensor.sizes().to_vector();
  values_.back().data = tensor;
  values_.back().is_weight = true;
  return value;
}

Value Graph::constant(const Tensor& tensor) {
  const std::int64_t bytes = tensor.numel() * tensor.element_size();
  std::string key;
  if (bytes <= kMaxSharedBytes) {
    key = concat(tensor.dtype(), tensor.sizes());
    append_bytes(key, static_cast<const char*>(tensor.data_ptr()), bytes);
    if (const auto found = made_.find(key); found != made_.end()) return {*this, found->second[0]};
  }
  const Value value = weight(tensor, "constant");
  values_.back().is_weight = false;
  if (!key.empty()) made_[key] = {value.id()};
  return value;
}

Value Graph::scalar(Scalar number, DType dtype) {
  const Tensor tensor = allocate({}, {.dtype = dtype});
  fill_elements(tensor, number);
  return constant(tensor);
}

Value Graph::ints(IntList list) { return constant(tensor(list)); }

Values Graph::add_node(std::string_view type, ListRef<Value> inputs, Attributes attributes,
                       ListRef<DType> results) {
  Node made = {type, ids_of(inputs), {}, attributes.to_vector()};
  while (made.inputs.back() == kNoValue) made.inputs.pop_back();
  std::vector<int>& ids = made_[describe(made, results.size())];
  if (ids.empty()) {
    for (const DType dtype : results) ids.push_back(add_value(dtype, std::string(origin_)).id());
    made.outputs = ids;
    main_.nodes.push_back(std::move(made));
  }
  Values values;
  for (const int id : ids) values.emplace_back(*this, id);
  return values;
}

Values Graph::scan(const Values& states, const Values& sequences, bool reverse,
                   absl::FunctionRef<Values(const Values&)> body) {
  Values outer = states;
  outer.insert(outer.end(), sequences.begin(), sequences.end());
  Values inner;
  for (const Value& value : outer) inner.push_back(add_value(value.dtype(), std::string(origin_)));

  // The body may use what exists outside it, but nothing outside may use what it makes.
  const auto made_outside = made_;
  std::vector<Node> nodes_outside = std::exchange(main_.nodes, {});
  Values returned = body(inner);
  Values results;
  for (Value& value : returned) {
    value = copy(value);
    results.push_back(add_value(value.dtype(), std::string(origin_)));
  }
  made_ = made_outside;
  auto block = std::make_shared<Block>(
      Block{ids_of(inner), ids_of(returned), std::exchange(main_.nodes, std::move(nodes_outside))});

  const std::int64_t direction = reverse ? 1 : 0;
  main_.nodes.push_back(
      {"Scan",
       ids_of(outer),
       ids_of(results),
       {{"num_scan_inputs", static_cast<int>(sequences.size())},
        {"scan_input_directions", Ints(sequences.size(), direction)},
        {"scan_output_directions", Ints(results.size() - states.size(), direction)}},
       std::move(block)});
  return results;
}

Value Graph::copy(Value value) {
  const Value result = add_value(value.dtype(), std::string(origin_));
  main_.nodes.push_back({"Identity", {value.id()}, {result.id()}});
  return result;
}

Value Graph::output(Value value, std::string name) {
  const bool is_taken = info(value.id()).data.defined() ||
                        std::ranges::count(main_.inputs, value.id()) > 0 ||
                        std::ranges::count(main_.outputs, value.id()) > 0;
  const Value result = is_taken ? copy(value) : value;
  info(result.id()).name = std::move(name);
  main_.outputs.push_back(result.id());
  return result;
}

void Graph::finish() {
  std::vector<bool> is_needed(values_.size());
  for (const int id : main_.outputs) is_needed[id] = true;
  std::vector<Node> kept;
  for (Node& made : std::ranges::reverse_view(main_.nodes)) {
    if (std::ranges::none_of(made.outputs, [&](int id) -> bool { return is_needed[id]; })) continue;
    // A runtime takes a slower path if it has to find the indices.
    if (made.type == "MaxPool" && made.outputs.size() == 2 && !is_needed[made.outputs[1]]) {
      made.outputs.pop_back();
    }
    mark_needs(made, is_needed);
    kept.push_back(std::move(made));
  }
  std::ranges::reverse(kept);
  main_.nodes = std::move(kept);
  for (int id = 0; id < std::ssize(values_); ++id) {
    if (is_needed[id] && values_[id].data.defined()) initializers_.push_back(id);
  }
  make_names_unique(is_needed);
}

// Inputs and outputs keep theirs, and then weights do if they can.
void Graph::make_names_unique(const std::vector<bool>& is_needed) {
  std::set<std::string> taken;
  std::vector<bool> is_named(values_.size());
  for (const std::vector<int>* const ids : {&main_.inputs, &main_.outputs}) {
    for (const int id : *ids) is_named[id] = taken.insert(values_[id].name).second;
  }
  for (const int id : initializers_) {
    if (values_[id].is_weight) is_named[id] = taken.insert(values_[id].name).second;
  }
  std::map<std::string, int> counts;
  for (std::size_t id = 0; id < values_.size(); ++id) {
    if (is_named[id] || !is_needed[id]) continue;
    const std::string stem = values_[id].name;
    do {
      values_[id].name = concat(stem, "_", ++counts[stem]);
    } while (!taken.insert(values_[id].name).second);
  }
}

Value node(std::string_view type, ListRef<Value> inputs, Attributes attributes) {
  return node(inputs[0].dtype(), type, inputs, attributes);
}

Value node(DType dtype, std::string_view type, ListRef<Value> inputs, Attributes attributes) {
  return inputs[0].graph().add_node(type, inputs, attributes, dtype)[0];
}

Value cast(Value x, DType dtype) {
  if (!x.defined() || x.dtype() == dtype) return x;
  Graph& graph = x.graph();
  const ValueInfo source = graph.info(x.id());
  if (source.data.defined() && !source.is_weight)
    return graph.constant(as_dtype(source.data, dtype));
  const Value result = node(dtype, "Cast", {x}, {{"to", onnx_type_of(dtype)}});
  if (source.shape) graph.info(result.id()).shape = source.shape;
  return result;
}

int onnx_type_of(DType dtype) {
  // In the order of DType.
  constexpr int kTypes[kNumDTypes] = {9, 2, 3, 5, 6, 7, 10, 16, 1, 11};
  return kTypes[static_cast<int>(dtype)];
}

}  // namespace tessera::internal::onnx
