// Vectors run along the rows of the weights, or along the positions where a group has too few rows
// to fill them.

#include "tessera/ops/convolution/weight_gradient.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/convolution/products_cpu.h"
#include "tessera/ops/convolution/staging.h"
#include "tessera/ops/convolution/tasks.h"
#include "tessera/ops/convolution/weight_blocks.h"

namespace tessera::internal::conv {
namespace {

// Each block of rows stages the input again, and each block of channels transposes the output
// again. With this many lines and bytes to a block, either takes a few percent of the time.
constexpr std::int64_t kBlockLines = 288;
constexpr std::int64_t kBlockBytes = 320 << 10;

// A panel of this many positions stays in the first-level cache.
constexpr std::int64_t kPanelPositions = 256;

// A lane adds its terms in turn, and more than these would lose accuracy.
constexpr std::int64_t kLaneTerms = 256;

class WeightGradient {
 public:
  explicit WeightGradient(const Correlation& problem)
      : problem_(problem),
        vectors_(with_isa([&](auto isa) { return vector_shape_cpu(isa, problem.dtype); })),
        uses_dots_(2 * problem.rows < vectors_.lanes),
        blocking_(choose_blocking()),
        staging_(
            problem,
            {.channels = blocking_.groups * blocking_.channels,
             .positions = uses_dots_ ? std::min(kMaxBoxPositions, kLaneTerms * vectors_.lanes)
                                     : kPanelPositions,
             .position_cost = uses_dots_ ? static_cast<double>(problem.rows * problem.taps()) : 0}),
        span_(padded_stride(staging_.span(staging_.box(0)) + vectors_.lanes, problem.dtype)),
        output_elements_(span_ *
                         (uses_dots_ ? blocking_.groups * problem.rows : vectors_.panel_width)) {
    problem.for_each_tap(
        [&](const TapIndex& tap) { offsets_.push_back(staging_.tap_offset(tap)); });
    const std::int64_t taps = problem.taps();
    offsets_.resize(blocking_.channels * taps);
    for (std::int64_t k = taps; k < std::ssize(offsets_); ++k) {
      offsets_[k] = offsets_[k - taps] + staging_.channel_stride();
    }
  }

  // Returns whether the gradient is finite.
  bool run() const {
    const std::int64_t channels = blocking_.groups * blocking_.channels;
    const std::int64_t staged =
        checked_numel({channels, staging_.channel_stride()}, sizeof(double));
    return sum_blocks(
        problem_,
        {.blocking = blocking_,
         .elements = channels * problem_.taps() * blocking_.width,
         .boxes = staging_.boxes(),
         .workspace_bytes = (output_elements_ + staged) * size_of(problem_.dtype),
         .add_box = [&](const Block& block, std::int64_t index, void* workspace,
                        void* sums) { add_box(block, staging_.box(index), workspace, sums); },
         .finish =
             [&](const Block& block, void* sums) {
               return write_block(problem_, block, sums, blocking_.width);
             }});
  }

 private:
  Blocking choose_blocking() const {
    const std::int64_t channels = even_size(problem_.channels, kBlockLines / problem_.taps());
    if (uses_dots_) {
      return {.groups = channels == problem_.channels ? groups_per_task(problem_) : 1,
              .channels = channels,
              .width = problem_.rows};
    }
    const std::int64_t panel = vectors_.panel_width;
    const std::int64_t panel_bytes = channels * problem_.taps() * panel * size_of(problem_.dtype);
    return {.channels = channels,
            .width = even_size(ceil_div(problem_.rows, panel), kBlockBytes / panel_bytes) * panel};
  }

  void add_box(const Block& block, const Box& box, void* workspace, void* sums) const {
    void* const staged = advance(workspace, problem_.dtype, output_elements_);
    staging_.read_input(box, block.inputs(problem_), staged);
    uses_dots_ ? add_dots(block, box, staged, workspace, sums)
               : add_panels(block, box, staged, workspace, sums);
  }

  void add_panels(const Block& block, const Box& box, const void* staged, void* panel,
                  void* sums) const {
    const Staging::Places places = staging_.places(box);
    const Interval outputs = block.outputs(problem_);
    for (std::int64_t first = outputs.begin; first < outputs.end; first += vectors_.panel_width) {
      const Interval some = {first, std::min(first + vectors_.panel_width, outputs.end)};
      staging_.read_output_transposed(box, some, panel, vectors_.panel_width);
      const PanelProduct product = {.dtype = problem_.dtype,
                                    .rows = some.size(),
                                    .positions = std::ssize(places),
                                    .depth = block.channels.size() * problem_.taps(),
                                    .staged = staged,
                                    .offsets = offsets_.data(),
                                    .places = places.data(),
                                    .panel = panel,
                                    .sums = advance(sums, problem_.dtype, first - outputs.begin),
                                    .sum_stride = blocking_.width};
      with_isa([&](auto isa) { multiply_cpu(isa, product); });
    }
  }

  void add_dots(const Block& block, const Box& box, const void* staged, void* values,
                void* sums) const {
    const DType dtype = problem_.dtype;
    const std::int64_t depth = block.channels.size() * problem_.taps();
    std::memset(values, 0, output_elements_ * size_of(dtype));
    staging_.read_output(box, block.outputs(problem_), {values, span_});
    for (std::int64_t group = 0; group < block.groups.size(); ++group) {
      for (std::int64_t row = 0; row < problem_.rows; ++row) {
        const WindowDots product = {
            .dtype = dtype,
            .positions = staging_.span(box),
            .depth = depth,
            .staged = advance(staged, dtype, group * problem_.channels * staging_.channel_stride()),
            .offsets = offsets_.data(),
            .values = advance(values, dtype, (group * problem_.rows + row) * span_),
            .sums = advance(sums, dtype, group * depth * blocking_.width + row),
            .sum_stride = blocking_.width};
        with_isa([&](auto isa) { multiply_cpu(isa, product); });
      }
    }
  }

  const Correlation& problem_;
  VectorShape vectors_;
  bool uses_dots_;
  Blocking blocking_;
  Staging staging_;
  std::int64_t span_;  // room for the positions of a box, and for a vector beyond them
  std::int64_t output_elements_;
  std::vector<std::int64_t> offsets_;
};

void clear_tap(const Correlation& problem) {
  const Weights& weights = problem.weights;
  std::int64_t zero = 0;
  const StridedMatrix to = {.data = advance(weights.data, weights.dtype, problem.weight_of({})),
                            .dtype = weights.dtype,
                            .row_stride = weights.row_stride,
                            .col_stride = weights.channel_stride};
  for (std::int64_t group = 0; group < problem.groups; ++group) {
    copy_matrix(to.moved(group * weights.group_stride), {.data = &zero, .dtype = weights.dtype},
                problem.rows, problem.channels);
  }
}

// Sums each tap from axis `a` on by itself, over just the positions where it falls inside.
void sum_without_padding(Correlation problem, int a) {
  if (a == kAxes) {
    if (problem.positions() == 0) return clear_tap(problem);
    WeightGradient(problem).run();
    return;
  }
  const Axis whole = problem.axes[a];
  for (const Tap& tap : whole.taps) {
    const Interval reach = whole.reach(tap, problem.input.sizes[a]);
    problem.axes[a] = {
        .first = reach.begin, .count = reach.size(), .step = whole.step, .taps = {tap}};
    sum_without_padding(problem, a + 1);
  }
}

}  // namespace

// Zeros can stand for padding and for gaps unless they meet a number that is not finite, which is
// rare enough to start over.
void sum_weight_gradient(const Correlation& problem) {
  if (!WeightGradient(problem).run()) sum_without_padding(problem, 0);
}

}  // namespace tessera::internal::conv
