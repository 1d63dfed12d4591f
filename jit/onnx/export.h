// Traces a function or a module, and writes it as an ONNX model.
//
//   model.eval();
//   jit::export_onnx("resnet.onnx", model, {randn({1, 3, 224, 224})},
//                    {.input_names = {"images"},
//                     .output_names = {"logits"},
//                     .dynamic_axes = {{"images", {{0, "batch"}, {2, "height"}, {3, "width"}}}}});
//
// What ONNX cannot express is an Error that names the operator. docs/onnx.md has the rules.

#pragma once

#include <filesystem>

#include "tessera/jit/onnx/internal/callable.h"
#include "tessera/jit/onnx/options.h"

namespace tessera::jit {

// `model` is a function, or a module with a `forward`. It takes as many tensors as `inputs` has
// examples, or one list of them. It returns a tensor, or a tuple, container or plain struct of
// tensors, of which the defined ones become the outputs.
//
// The model is called several times, on copies of the examples and without gradients. Afterwards
// `path` is either complete or as it was.
template <typename Model>
void export_onnx(const std::filesystem::path& path, Model&& model, TensorList inputs,
                 const ExportOnnxOptions& options = {}) {
  namespace onnx = internal::onnx;
  const auto function = [&](TensorList tensors) { return onnx::call_model(model, tensors); };
  if constexpr (requires { model.named_parameters(), model.named_buffers(); }) {
    ExportOnnxOptions named = options;
    for (const auto& tensors : {model.named_parameters(), model.named_buffers()}) {
      for (const auto& [name, tensor] : tensors) named.weight_names.emplace(name, tensor);
    }
    onnx::export_function(path, function, inputs, named);
  } else {
    onnx::export_function(path, function, inputs, options);
  }
}

}  // namespace tessera::jit
