// Traces of one function at several sizes of its dynamic axes. They have the same steps, and differ
// only in sizes and in numbers, which formula.h then explains.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tessera/jit/onnx/internal/recorder.h"

namespace tessera::internal::onnx {

struct DynamicAxis {
  struct Place {
    std::size_t input;
    std::size_t dim;
  };

  std::string name;
  std::vector<Place> places;
  std::int64_t size;      // in the examples
  Ints trace_sizes = {};  // the user's, if any
};

struct Run {
  Trace trace;
  Ints sizes;                       // of each dynamic axis
  std::optional<std::size_t> axis;  // if only one differs from the examples
  bool confirms = false;            // is kept out of the search for formulas, to test them
};

class Survey {
 public:
  // Throws if the function cannot be traced, or if its steps depend on a size.
  Survey(const Function& function, TensorList examples, std::vector<DynamicAxis> axes,
         const TensorDict& weight_names);

  // The first is on the examples.
  const std::vector<Run>& runs() const { return runs_; }
  const Trace& trace() const { return runs_[0].trace; }
  const std::vector<DynamicAxis>& axes() const { return axes_; }
  std::size_t input_count() const { return examples_.size(); }

  // Traces at enough further sizes to tell ways of rounding apart. False if there are none left.
  bool widen();

 private:
  Trace trace_at(const Ints& sizes) const;
  void check_repeats() const;
  bool try_sizes(const Ints& sizes, std::optional<std::size_t> axis);
  void vary_axis(std::size_t axis, const Ints& candidates, std::size_t wanted);
  void vary_axes_together();
  void vary_values();

  const Function& function_;
  TensorList examples_;
  std::vector<DynamicAxis> axes_;
  const TensorDict& weight_names_;
  std::vector<Run> runs_;
  std::vector<Ints> accepted_;  // the sizes at which each axis has been traced, but the example's
  std::string last_failure_;
  bool is_wide_ = false;
};

}  // namespace tessera::internal::onnx
