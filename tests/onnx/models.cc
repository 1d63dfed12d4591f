// Modules, and the models of examples/, at sizes other than the traced ones.

#include "tessera/examples/bert/model.h"
#include "tessera/examples/resnet/model.h"
#include "tessera/examples/stn/model.h"
#include "tessera/jit/compile.h"
#include "tessera/nn/lstm.h"
#include "tessera/nn/multihead_attention.h"
#include "tessera/nn/qrnn.h"
#include "tessera/nn/transformer_decoder_layer.h"
#include "tessera/nn/transformer_encoder_layer.h"
#include "tessera/ops/add.h"
#include "tessera/ops/arange.h"
#include "tessera/ops/embedding.h"
#include "tessera/ops/interpolate.h"
#include "tessera/ops/lt.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/rand.h"
#include "tessera/ops/randint.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/to.h"
#include "tessera/ops/unsqueeze.h"
#include "tessera/tests/onnx/case_writer.h"

namespace tessera::onnx_tests {
namespace {

// So that no bias is zero, no gain one, and no transform the identity.
void disturb(nn::Module& module, double amount) {
  module.eval();
  for (const auto& [name, tensor] : module.state_dict()) {
    if (tensor.is_floating_point()) add_(tensor, (rand(tensor.sizes()) + -0.5) * amount);
  }
}

template <typename Model>
Case case_of(const char* name, Model& model, Tensors examples, jit::ExportOnnxOptions options,
             std::vector<Tensors> others) {
  options.weight_names = model.state_dict();
  const auto forward = [&model](TensorList inputs) {
    return internal::onnx::call_model(model, inputs);
  };
  return {name, forward, std::move(examples), std::move(options), std::move(others)};
}

Tensors sentences(std::int64_t batch, std::int64_t length) {
  const Tensor lengths = randint(1, length + 1, {batch, 1});
  return {randint(100, {batch, length}), to(arange(length) < lengths, DType::kInt64),
          randint(2, {batch, length})};
}

void write_encoder(CaseWriter& writer) {
  bert::Model model({.vocab_size = 100,
                     .hidden_size = 48,
                     .num_hidden_layers = 2,
                     .num_attention_heads = 4,
                     .intermediate_size = 96,
                     .max_position_embeddings = 64});
  disturb(model, 0.3);
  const std::map<std::int64_t, std::string> axes = {{0, "batch"}, {1, "length"}};
  const Case masked = case_of("encoder", model, sentences(2, 16),
                              {.input_names = {"ids", "mask", "types"},
                               .dynamic_axes = {{"ids", axes}, {"mask", axes}, {"types", axes}}},
                              {sentences(1, 1), sentences(7, 5), sentences(11, 64)});
  for (int opset = 11; opset <= 20; ++opset) writer.add(masked, opset);

  // Its example is as long as it can be.
  bert::Classifier classifier(std::move(model), 3);
  writer.add(case_of("classifier", classifier, {sentences(1, 64)[0]},
                     {.dynamic_axes = {{"input", axes}}},
                     {{sentences(6, 2)[0]}, {sentences(9, 41)[0]}}));
}

void write_resnet(CaseWriter& writer) {
  resnet::ResNet18 model;
  disturb(model, 0.02);
  const Case made =
      case_of("resnet", model, {randn({1, 3, 32, 32})},
              {.dynamic_axes = {{"input", {{0, "batch"}, {2, "height"}, {3, "width"}}}}},
              {{randn({1, 3, 224, 224})}, {randn({4, 3, 75, 130})}});
  writer.add(made, 11);
  Case external = made;
  external.name = "resnet with external data";
  external.options.external_data = true;
  writer.add(external, 20);
}

// Its linear layer takes sides from 25 to 32.
void write_spatial_transformer(CaseWriter& writer) {
  stn::SpatialTransformer model(28, 4);
  disturb(model, 0.1);
  writer.add(case_of("spatial_transformer", model, {rand({2, 1, 28, 28})},
                     {.dynamic_axes = {{"input", {{0, "batch"}, {2, "height"}, {3, "width"}}}}},
                     {{rand({1, 1, 25, 31})}, {rand({7, 1, 31, 25})}, {rand({64, 1, 28, 28})}}));
}

template <typename Model>
void write_sequence_model(CaseWriter& writer, const char* name, Model model, std::size_t inputs) {
  disturb(model, 0.1);
  const auto sequences = [&](std::int64_t length, std::int64_t batch) {
    Tensors all = {randn({length, batch, 8})};
    all.resize(inputs, randn({length + 2, batch, 8}));
    return all;
  };
  jit::ExportOnnxOptions options;
  for (std::size_t i = 0; i < inputs; ++i) {
    options.input_names.emplace_back(1, "xyz"[i]);
    options.dynamic_axes[options.input_names[i]] = {{0, i == 0 ? "length" : "keys"}, {1, "batch"}};
  }
  writer.add(case_of(name, model, sequences(5, 1), options, {sequences(1, 6), sequences(23, 11)}));
}

}  // namespace

void write_examples(CaseWriter& writer) {
  write_encoder(writer);
  write_resnet(writer);
  write_spatial_transformer(writer);
}

void write_modules(CaseWriter& writer) {
  write_sequence_model(writer, "lstm", nn::LSTM(8, 6, {.num_layers = 2, .bidirectional = true}), 1);
  write_sequence_model(writer, "projected_lstm",
                       nn::LSTM(8, 6, {.num_layers = 2, .bidirectional = true, .proj_size = 3}), 1);
  write_sequence_model(writer, "qrnn", nn::QRNN(8, 6, {.num_layers = 2, .window = 2}), 1);
  write_sequence_model(writer, "attention", nn::MultiheadAttention(8, 2), 3);
  write_sequence_model(writer, "encoder_layer", nn::TransformerEncoderLayer(8, 2), 1);
  write_sequence_model(writer, "decoder_layer", nn::TransformerDecoderLayer(8, 2), 2);

  const nn::Conv2d convolution(1, 32, 3, {.padding = 1});
  const auto halve = [&](TensorList inputs) {
    return Tensors{interpolate(convolution.forward(inputs[0]),
                               {.scale_factor = 0.5, .mode = InterpolateMode::kBilinear})};
  };
  writer.add({"halved",
              halve,
              {randn({1, 1, 28, 28})},
              {.dynamic_axes = {{"input", {{0, "batch"}, {2, "height"}, {3, "width"}}}}},
              {{randn({4, 1, 51, 9})}, {randn({1, 1, 2, 100})}}});

  const auto swish = jit::compile([](const Tensor& x) { return x * sigmoid(x); });
  writer.add(
      {"compiled", [&](TensorList inputs) { return Tensors{swish(inputs[0])}; }, {randn(5)}});
}

// A table of 2.25 GiB, between two small weights.
void write_large(CaseWriter& writer) {
  constexpr std::int64_t kRows = 9 << 16;
  const Tensor gain = randn(1024);
  const Tensor table = unsqueeze(to(arange(kRows), DType::kFloat32), 1) + gain;
  const Tensor shift = randn(1024);
  const auto look_up = [&](TensorList ids) {
    return Tensors{gain * embedding(ids[0], table) + shift};
  };
  writer.add({"large", look_up, {tensor({std::int64_t{0}, kRows / 2, kRows - 1})}}, 18);
}

}  // namespace tessera::onnx_tests
