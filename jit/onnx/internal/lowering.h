// Turns a survey into a graph at one opset, step by step.
//
// A step that is refused spoils its results, and so those of every step that uses them. That is an
// error only if it reaches an output.

#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tessera/jit/onnx/internal/formula.h"
#include "tessera/jit/onnx/internal/size.h"
#include "tessera/jit/onnx/internal/survey.h"

namespace tessera::internal::onnx {

// A step that the opset cannot express. The message is "subject: cause".
class Refusal : public Error {
 public:
  Refusal(const Step& step, std::string_view feature, std::string_view reason);

  // "interpolate with mode bicubic".
  std::string_view subject() const;
};

// A number that no formula gives.
class Unexplained : public Error {
 public:
  using Error::Error;
};

class Lowering {
 public:
  // Throws Refusal or Unexplained. `options` has all the names.
  Lowering(const Survey& survey, const tessera::jit::ExportOnnxOptions& options, int opset);

  Graph& graph() { return *graph_; }
  std::unique_ptr<Graph> take_graph() { return std::move(graph_); }
  const Trace& trace() const { return survey_.trace(); }

  // Whether a formula would be the better for more traces.
  bool is_tentative() const { return is_tentative_; }

  // These take the id of a traced value. The first throws what spoiled it.
  Value value(int id) const;
  Ints shape(int id) const;

  // These are about one number among the arguments of a step.
  bool varies(std::size_t step, const Argument& argument, std::size_t item) const;
  Size explain_size(std::size_t step, const Argument& argument, std::size_t item);
  Value explain_scalar(std::size_t step, const Argument& argument, std::size_t item);

  // `it is 4, 5, 9 where "length" is 8, 10, 18`.
  std::string story(std::size_t step, const Argument& argument, std::size_t item) const;

 private:
  struct Dimension {
    int value;
    std::int64_t dim;
  };

  // A formula, and what its x comes to when the model runs.
  struct Explanation {
    Formula formula;
    Size x;
  };

  void add_inputs();
  void add_outputs();
  void lower_step(std::size_t index);
  Values results_of(std::size_t index);
  Value constant(std::size_t index);
  void define(int id, Value value);

  Ints sizes_of(Dimension dimension) const;
  std::vector<Scalar> numbers_of(std::size_t step, const Argument& argument,
                                 std::size_t item) const;
  std::vector<Dimension> readable_dimensions(const Step& step) const;
  Explanation explain(std::size_t step, const Argument& argument, std::size_t item);
  std::string axis_name(Dimension dimension) const;

  const Survey& survey_;
  const tessera::jit::ExportOnnxOptions& options_;
  std::unique_ptr<Graph> graph_;
  std::vector<const Run*> runs_;  // those that confirm come last
  std::size_t fitted_ = 0;        // how many do not
  Values values_;
  std::vector<std::exception_ptr> failures_;
  std::vector<Dimension> dynamic_;  // of the values so far
  bool is_tentative_ = false;
};

}  // namespace tessera::internal::onnx
