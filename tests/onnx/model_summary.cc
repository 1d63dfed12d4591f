#include "tessera/tests/onnx/model_summary.h"

#include <fstream>
#include <set>
#include <stdexcept>

#include "onnx.pb.h"

namespace tessera::onnx_tests {
namespace {

namespace schema = internal::onnx::schema;

void require(bool condition, const std::string& fault) {
  if (!condition) throw std::runtime_error(fault);
}

std::string describe(const schema::ValueInfoProto& value) {
  const schema::TypeProto::Tensor& type = value.type().tensor_type();
  std::string sizes;
  for (const auto& dim : type.shape().dim()) {
    sizes += sizes.empty() ? "" : ", ";
    sizes += dim.has_dim_param() ? dim.dim_param() : std::to_string(dim.dim_value());
  }
  return value.name() + ": " + schema::TensorProto::DataType_Name(type.elem_type()) + "[" + sizes +
         "]";
}

}  // namespace

ModelSummary summarize(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  schema::ModelProto model;
  require(model.ParseFromIstream(&file) && model.opset_import_size() == 1, "it is no ONNX model");
  ModelSummary summary = {model.ir_version(), model.opset_import(0).version(), {}, {}, {}, {}};

  std::set<std::string> defined = {""};
  const auto define = [&](const std::string& name) {
    require(defined.insert(name).second, name + " is defined twice");
  };
  for (const auto& input : model.graph().input()) {
    define(input.name());
    summary.inputs.push_back(describe(input));
  }
  for (const auto& tensor : model.graph().initializer()) {
    define(tensor.name());
    ModelSummary::Initializer& initializer = summary.initializers[tensor.name()];
    initializer.bytes = tensor.raw_data();
    for (const auto& entry : tensor.external_data())
      initializer.external[entry.key()] = entry.value();
  }
  for (const auto& node : model.graph().node()) {
    for (const auto& input : node.input())
      require(defined.contains(input), input + " is undefined");
    for (const auto& output : node.output()) define(output);
    summary.nodes.push_back(node.op_type());
    if (node.output_size() > 1) summary.nodes.back() += "/" + std::to_string(node.output_size());
  }
  for (const auto& output : model.graph().output()) {
    require(defined.contains(output.name()), output.name() + " is undefined");
    summary.outputs.push_back(describe(output));
  }
  return summary;
}

}  // namespace tessera::onnx_tests
