// Exports models and writes down what they must give, for the Python tests to run in ONNX Runtime.
//
// A folder gets the models, "tensors.bin", and "cases.tsv" with these lines:
//
//   case     name, opset, and the model's file
//   refusal  name, opset, and the message
//   run      starts a run of the last case
//   input    dtype, offset in tensors.bin, and the sizes; likewise "output"

#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "tessera/jit/onnx/export.h"

namespace tessera::onnx_tests {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensors(TensorList inputs)>;

struct Case {
  std::string name;
  Function function;
  Tensors examples;
  jit::ExportOnnxOptions options = {};
  std::vector<Tensors> other_inputs = {};
};

class CaseWriter {
 public:
  explicit CaseWriter(std::filesystem::path folder);

  // If a refusal names an opset, the case must be refused just below that and is added there.
  void add(const Case& given, int opset);

  // At 11, where most spellings are the old ones, and at 20.
  void add(const Case& given);

 private:
  // The message of the refusal, if there is one.
  std::string try_export(const Case& given, int opset, const std::string& file) const;
  void write_run(const Case& given, const Tensors& inputs);
  void write_tensor(const char* role, const Tensor& tensor);

  std::filesystem::path folder_;
  std::ofstream lines_;
  std::ofstream bytes_;
  int count_ = 0;
};

// Groups of cases. An operator's are its samples.
std::vector<std::string> operators_with_samples();
void write_samples(CaseWriter& writer, const std::string& name);
void write_interpolations(CaseWriter& writer);
void write_sizes(CaseWriter& writer);
void write_writes(CaseWriter& writer);
void write_modules(CaseWriter& writer);
void write_examples(CaseWriter& writer);
void write_large(CaseWriter& writer);

}  // namespace tessera::onnx_tests
