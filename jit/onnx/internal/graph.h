// An ONNX graph under construction, free of protobuf.
//
//   const Value y = node("LeakyRelu", {x}, {{"alpha", 0.1}});
//
// A node that exists already is not made again, and `finish` drops what no output needs. So a
// mapping may ask for the same shape or constant as often as it likes.

#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

#include "tessera/jit/onnx/internal/trace.h"

namespace tessera::internal::onnx {

// In a shape, a size that is known only when the model runs.
inline constexpr std::int64_t kDynamic = -1;

class Graph;

// A handle. An undefined one is an input that a node leaves out.
class Value {
 public:
  Value() = default;
  Value(Graph& graph, int id) : graph_(&graph), id_(id) {}

  bool defined() const { return graph_ != nullptr; }
  Graph& graph() const { return *graph_; }
  int id() const { return id_; }
  int opset() const;
  DType dtype() const;

  // The arguments of a call have shapes, and so do their casts. Other values mostly have none.
  bool has_shape() const;
  Ints shape() const;
  std::int64_t dim() const;

 private:
  Graph* graph_ = nullptr;
  int id_ = kNoValue;
};

using Values = std::vector<Value>;

struct Attribute {
  enum class Type : std::uint8_t { kInt, kFloat, kString, kInts, kFloats };

  Attribute(const char* key, int value);
  Attribute(const char* key, std::int64_t value);
  Attribute(const char* key, double value);
  Attribute(const char* key, std::string_view value);
  Attribute(const char* key, Ints values);
  Attribute(const char* key, std::vector<float> values);

  const char* name;
  Type type;
  Ints ints;
  std::vector<float> floats;
  std::string text;
};

using Attributes = ListRef<Attribute>;

struct Node;

// A graph, or the body of a Scan.
struct Block {
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Node> nodes;
};

struct Node {
  std::string_view type;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Attribute> attributes = {};
  std::shared_ptr<const Block> body = nullptr;
};

struct ValueInfo {
  DType dtype;
  std::string name;  // unique only after `finish`
  std::optional<Ints> shape = std::nullopt;
  std::vector<std::string> axis_names = {};  // of an input or output; empty for a fixed size
  Tensor data = {};                          // of an initializer
  bool is_weight = false;
};

class Graph {
 public:
  explicit Graph(int opset) : opset_(opset) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  int opset() const { return opset_; }
  ValueInfo& info(int id) { return values_[id]; }
  const ValueInfo& info(int id) const { return values_[id]; }

  // New values are named after this.
  void set_origin(std::string_view name) { origin_ = name; }

  Value input(std::string name, DType dtype);
  Value weight(const Tensor& tensor, std::string name);

  // `tensor` is contiguous and on the CPU.
  Value constant(const Tensor& tensor);
  Value scalar(Scalar number, DType dtype);
  Value ints(IntList list);

  Values add_node(std::string_view type, ListRef<Value> inputs, Attributes attributes,
                  ListRef<DType> results);

  // Runs `body` along dimension 0 of `sequences`. It takes the states and then an element of each
  // sequence, and returns the next states and then what to collect. So does the Scan, in the end.
  Values scan(const Values& states, const Values& sequences, bool reverse,
              absl::FunctionRef<Values(const Values&)> body);

  // A value of its own with the elements of `value`. Outputs must be such, or distinct results.
  Value copy(Value value);
  Value output(Value value, std::string name);

  // Drops what the outputs do not need, and makes the names unique.
  void finish();

  const Block& main() const { return main_; }
  const std::vector<int>& initializers() const { return initializers_; }  // after `finish`

 private:
  Value add_value(DType dtype, std::string name);
  void make_names_unique(const std::vector<bool>& is_needed);

  int opset_;
  std::string_view origin_;
  std::vector<ValueInfo> values_;
  Block main_;
  std::vector<int> initializers_;
  std::map<std::string, std::vector<int>> made_;  // results, by a description of their node
};

// A node with one result, by default of the dtype of its first input.
Value node(std::string_view type, ListRef<Value> inputs, Attributes attributes = {});
Value node(DType dtype, std::string_view type, ListRef<Value> inputs, Attributes attributes = {});

// Converts a constant at once.
Value cast(Value x, DType dtype);

// TensorProto.DataType.
int onnx_type_of(DType dtype);

}  // namespace tessera::internal::onnx
