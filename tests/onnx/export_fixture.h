// A folder to export into.

#pragma once

#include <filesystem>
#include <iterator>
#include <string>

#include "gmock/gmock.h"

#include "tessera/jit/onnx/export.h"
#include "tessera/tests/harness/scratch_folder.h"
#include "tessera/tests/onnx/model_summary.h"

namespace tessera::onnx_tests {

class ExportFixture : public harness::ScratchFolder {
 protected:
  using Options = jit::ExportOnnxOptions;
  using Unary = std::function<Tensor(const Tensor&)>;

  // For a single input, whose dimension 0 is then the axis "n".
  static Options dynamic() { return {.dynamic_axes = {{"input", {{0, "n"}}}}}; }

  template <typename Model>
  ModelSummary exported(Model&& model, TensorList inputs, const Options& options = {}) const {
    jit::export_onnx(path_, model, inputs, options);
    return summarize(path_);
  }

  // The message. Nothing may be left in the folder that was not there.
  template <typename Model>
  std::string refusal_of(Model&& model, TensorList inputs, const Options& options = {}) const {
    const std::ptrdiff_t files = file_count();
    try {
      jit::export_onnx(path_, model, inputs, options);
    } catch (const Error& error) {
      EXPECT_EQ(file_count(), files);
      return error.what();
    }
    return "nothing was refused";
  }

  std::string refusal(const Unary& function, const Tensor& input,
                      const Options& options = {}) const {
    return refusal_of(function, input, options);
  }

  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder_), {});
  }

  const std::filesystem::path path_ = folder_ / "model.onnx";
};

}  // namespace tessera::onnx_tests
