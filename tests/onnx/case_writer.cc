#include "tessera/tests/onnx/case_writer.h"

#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"

namespace tessera::onnx_tests {
namespace {

using internal::check;
using internal::concat;

// 0 if the message names none.
int needed_opset(const std::string& message) {
  constexpr std::string_view kClue = " needs opset ";
  const std::size_t place = message.find(kClue);
  return place == std::string::npos ? 0 : std::stoi(message.substr(place + kClue.size()));
}

}  // namespace

CaseWriter::CaseWriter(std::filesystem::path folder)
    : folder_(std::move(folder)),
      lines_(folder_ / "cases.tsv"),
      bytes_(folder_ / "tensors.bin", std::ios::binary) {
  lines_.exceptions(std::ios::failbit | std::ios::badbit);
  bytes_.exceptions(std::ios::failbit | std::ios::badbit);
}

std::string CaseWriter::try_export(const Case& given, int opset, const std::string& file) const {
  jit::ExportOnnxOptions options = given.options;
  options.opset_version = opset;
  try {
    jit::export_onnx(folder_ / file, given.function, given.examples, options);
    return "";
  } catch (const Error& error) {
    check(!std::filesystem::exists(folder_ / file), given.name, " was refused, but left a file");
    return error.what();
  }
}

void CaseWriter::add(const Case& given, int opset) {
  const std::string file = concat(count_++, ".onnx");
  const std::string refusal = try_export(given, opset, file);
  if (refusal.empty()) {
    lines_ << "case\t" << given.name << "\t" << opset << "\t" << file << "\n";
    write_run(given, given.examples);
    for (const Tensors& inputs : given.other_inputs) write_run(given, inputs);
    return;
  }
  lines_ << "refusal\t" << given.name << "\t" << opset << "\t" << refusal << "\n";
  const int needed = needed_opset(refusal);
  if (needed == 0) return;
  check(needed > opset && needed_opset(try_export(given, needed - 1, file)) == needed &&
            try_export(given, needed, file).empty(),
        given.name, " is refused with the wrong opset: ", refusal);
  std::filesystem::remove(folder_ / file);
  if (opset >= 11) add(given, needed);
}

void CaseWriter::add(const Case& given) {
  for (const int opset : {11, 20}) add(given, opset);
}

void CaseWriter::write_run(const Case& given, const Tensors& inputs) {
  lines_ << "run\n";
  Tensors copies;
  for (const Tensor& input : inputs) {
    write_tensor("input", input);
    copies.push_back(internal::dense_copy(input, input.dtype()));
  }
  const NoGradGuard no_grad;
  for (const Tensor& output : given.function(copies)) {
    if (output.defined()) write_tensor("output", output);
  }
}

void CaseWriter::write_tensor(const char* role, const Tensor& tensor) {
  const Tensor dense = internal::as_contiguous(tensor, tensor.dtype());
  lines_ << role << "\t" << dense.dtype() << "\t" << bytes_.tellp();
  for (const std::int64_t size : dense.sizes()) lines_ << "\t" << size;
  lines_ << "\n";
  bytes_.write(static_cast<const char*>(dense.data_ptr()), dense.numel() * dense.element_size());
}

}  // namespace tessera::onnx_tests
