#include "tessera/jit/onnx/internal/model_file.h"

#include <bit>
#include <cstdint>
#include <exception>
#include <limits>
#include <string>

#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "onnx.pb.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/io/internal/elements.h"

namespace tessera::internal::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "as ONNX's raw data is");

constexpr std::int64_t kMaxMessageBytes = std::numeric_limits<std::int32_t>::max();

// What an initializer's elements add to the message beside themselves: a tag and longer lengths.
constexpr std::int64_t kFramingBytes = 16;

// Smaller tensors stay in the model, since shape inference reads no other file.
constexpr std::int64_t kLeastExternalBytes = 1024;

// A runtime can map a large tensor into memory if it starts on a page, of whatever size.
constexpr std::int64_t kMappedBytes = std::int64_t{1} << 20;
constexpr std::int64_t kPageBytes = std::int64_t{1} << 16;
constexpr std::int64_t kLineBytes = 64;

constexpr int kBufferBytes = 1 << 20;

// The oldest version of the format that has the opset, and initializers that are not inputs.
int ir_version_for(int opset) {
  if (opset >= 19) return 9;
  if (opset >= 15) return 8;
  if (opset >= 12) return 7;
  return opset <= 9 ? 4 : opset - 5;
}

std::int64_t bytes_of(const Tensor& tensor) { return tensor.numel() * tensor.element_size(); }

void set_value(schema::ValueInfoProto& proto, const ValueInfo& info, bool with_shape) {
  proto.set_name(info.name);
  schema::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx_type_of(info.dtype));
  if (!with_shape) return;
  schema::TensorShapeProto& shape = *type.mutable_shape();
  for (std::size_t d = 0; d < info.shape->size(); ++d) {
    if (info.axis_names[d].empty()) {
      shape.add_dim()->set_dim_value((*info.shape)[d]);
    } else {
      shape.add_dim()->set_dim_param(info.axis_names[d]);
    }
  }
}

void set_attribute(schema::AttributeProto& proto, const Attribute& attribute) {
  proto.set_name(attribute.name);
  switch (attribute.type) {
    case Attribute::Type::kInt:
      proto.set_type(schema::AttributeProto::INT);
      return proto.set_i(attribute.ints[0]);
    case Attribute::Type::kFloat:
      proto.set_type(schema::AttributeProto::FLOAT);
      return proto.set_f(attribute.floats[0]);
    case Attribute::Type::kString:
      proto.set_type(schema::AttributeProto::STRING);
      return proto.set_s(attribute.text);
    case Attribute::Type::kInts:
      proto.set_type(schema::AttributeProto::INTS);
      for (const std::int64_t item : attribute.ints) proto.add_ints(item);
      return;
    case Attribute::Type::kFloats:
      proto.set_type(schema::AttributeProto::FLOATS);
      for (const float item : attribute.floats) proto.add_floats(item);
      return;
  }
}

void set_block(schema::GraphProto& proto, const Graph& graph, const Block& block) {
  const bool is_main = &block == &graph.main();
  proto.set_name(is_main ? "main" : "step");
  for (const int id : block.inputs) set_value(*proto.add_input(), graph.info(id), is_main);
  for (const int id : block.outputs) set_value(*proto.add_output(), graph.info(id), is_main);
  for (const Node& node : block.nodes) {
    schema::NodeProto& made = *proto.add_node();
    made.set_op_type(node.type);
    made.set_name(concat(graph.info(node.outputs[0]).name, "/", node.type));
    for (const int id : node.inputs) made.add_input(id == kNoValue ? "" : graph.info(id).name);
    for (const int id : node.outputs) made.add_output(graph.info(id).name);
    for (const Attribute& attribute : node.attributes)
      set_attribute(*made.add_attribute(), attribute);
    if (!node.body) continue;
    schema::AttributeProto& body = *made.add_attribute();
    body.set_name("body");
    body.set_type(schema::AttributeProto::GRAPH);
    set_block(*body.mutable_g(), graph, *node.body);
  }
}

// All but the elements of the initializers.
void set_model(schema::ModelProto& model, const Graph& graph) {
  model.set_ir_version(ir_version_for(graph.opset()));
  model.set_producer_name("tessera");
  schema::OperatorSetIdProto& opset = *model.add_opset_import();
  opset.set_domain("");
  opset.set_version(graph.opset());
  set_block(*model.mutable_graph(), graph, graph.main());
  for (const int id : graph.initializers()) {
    const ValueInfo& info = graph.info(id);
    schema::TensorProto& tensor = *model.mutable_graph()->add_initializer();
    tensor.set_name(info.name);
    tensor.set_data_type(onnx_type_of(info.dtype));
    for (const std::int64_t size : info.data.sizes()) tensor.add_dims(size);
  }
}

void embed(schema::TensorProto& proto, const Tensor& tensor) {
  const Tensor dense = on_device(as_contiguous(tensor, tensor.dtype()), kCPU);
  proto.mutable_raw_data()->assign(static_cast<const char*>(dense.data_ptr()), bytes_of(dense));
}

class DataFile {
 public:
  explicit DataFile(const std::filesystem::path& model)
      : name_(model.filename().string() + ".data"), file_(model.parent_path() / name_) {}

  void append(schema::TensorProto& proto, const Tensor& tensor) {
    const std::int64_t bytes = bytes_of(tensor);
    const std::int64_t unit = bytes >= kMappedBytes ? kPageBytes : kLineBytes;
    const std::int64_t offset = (size_ + unit - 1) / unit * unit;
    file_.write(std::string(offset - size_, '\0'));
    write_elements(file_, tensor);
    size_ = offset + bytes;

    proto.set_data_location(schema::TensorProto::EXTERNAL);
    const auto set = [&](const char* key, const std::string& value) {
      schema::StringStringEntryProto& entry = *proto.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    set("location", name_);
    set("offset", std::to_string(offset));
    set("length", std::to_string(bytes));
  }

  void commit() { file_.commit(); }

 private:
  std::string name_;
  OutputFile file_;
  std::int64_t size_ = 0;
};

// Spares the message a second copy in memory. Protobuf does not expect exceptions.
class FileStream final : public google::protobuf::io::CopyingOutputStream {
 public:
  explicit FileStream(const OutputFile& file) : file_(file) {}

  void write(const schema::ModelProto& model) {
    google::protobuf::io::CopyingOutputStreamAdaptor adaptor(this, kBufferBytes);
    const bool is_written = model.SerializeToZeroCopyStream(&adaptor) && adaptor.Flush();
    if (failure_) std::rethrow_exception(failure_);
    check(is_written, "protobuf cannot write the model");
  }

 private:
  bool Write(const void* bytes, int count) override {
    try {
      file_.write({static_cast<const char*>(bytes), static_cast<std::size_t>(count)});
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  const OutputFile& file_;
  std::exception_ptr failure_;
};

}  // namespace

void write_model(const std::filesystem::path& path, const Graph& graph,
                 std::optional<bool> external_data) {
  schema::ModelProto model;
  set_model(model, graph);
  auto total = static_cast<std::int64_t>(model.ByteSizeLong());
  for (const int id : graph.initializers()) total += bytes_of(graph.info(id).data) + kFramingBytes;
  const bool fits = total <= kMaxMessageBytes;
  check(fits || external_data.value_or(true), "external_data must not be false for a model of ",
        total, " bytes, since protobuf's limit is 2 GiB");

  OutputFile file(path);
  std::optional<DataFile> data;
  if (external_data.value_or(!fits)) data.emplace(path);
  for (int i = 0; i < model.graph().initializer_size(); ++i) {
    schema::TensorProto& proto = *model.mutable_graph()->mutable_initializer(i);
    const Tensor& tensor = graph.info(graph.initializers()[i]).data;
    if (data && bytes_of(tensor) >= kLeastExternalBytes) {
      data->append(proto, tensor);
    } else {
      embed(proto, tensor);
    }
  }
  FileStream(file).write(model);
  if (data) data->commit();
  file.commit();
}

}  // namespace tessera::internal::onnx
