// A task sums one block of the weights over some boxes. The block stays in the second-level cache,
// transposed: one line per channel and tap, with the rows side by side. Vectors run along the rows,
// or along the positions where a group has too few rows to fill them.
//
// A small gradient has few blocks, so its sum is cut into pieces as well, by the shape alone.

#include "tessera/ops/convolution/weight_gradient.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/convolution/long_sum.h"
#include "tessera/ops/convolution/products_cpu.h"
#include "tessera/ops/convolution/staging.h"
#include "tessera/ops/convolution/tasks.h"

namespace tessera::internal::conv {
namespace {

// Each block of rows stages the input again, and each block of channels transposes the output
// again. With this many lines and bytes to a block, either takes a few percent of the time.
constexpr std::int64_t kBlockLines = 576;
constexpr std::int64_t kBlockBytes = 160 << 10;

// A panel of this many positions stays in the first-level cache.
constexpr std::int64_t kPanelPositions = 256;

struct Block {
  Interval<std::int64_t> groups;  // more than one only with all their channels and rows
  Interval<std::int64_t> channels;
  Interval<std::int64_t> rows;
};

// How the weights are cut into blocks.
struct Blocking {
  explicit Blocking(const Correlation& problem) {
    const VectorShape shape =
        with_isa([&](auto isa) { return vector_shape_cpu(isa, problem.dtype); });
    const auto even_size = [](std::int64_t size, std::int64_t limit) {
      return ceil_div(size, ceil_div(size, std::max<std::int64_t>(limit, 1)));
    };
    panel_width = 2 * problem.rows < shape.lanes ? 0 : shape.panel_width;
    channels = even_size(problem.channels, kBlockLines / problem.taps());
    if (uses_dots()) {
      groups = channels == problem.channels ? groups_per_task(problem) : 1;
      rows = width = problem.rows;
    } else {
      const std::int64_t panel_bytes =
          channels * problem.taps() * panel_width * size_of(problem.dtype);
      width =
          even_size(ceil_div(problem.rows, panel_width), kBlockBytes / panel_bytes) * panel_width;
      rows = std::min(width, problem.rows);
    }
    elements = groups * channels * problem.taps() * width;
  }

  bool uses_dots() const { return panel_width == 0; }

  std::int64_t groups = 1;
  std::int64_t channels;
  std::int64_t rows;
  std::int64_t width;  // of a line
  std::int64_t elements;
  std::int64_t panel_width;
};

class WeightGradient {
 public:
  explicit WeightGradient(const Correlation& problem)
      : problem_(problem),
        blocking_(problem),
        staging_(problem, {.channels = blocking_.groups * blocking_.channels,
                           .positions = blocking_.uses_dots() ? kMaxBoxPositions : kPanelPositions,
                           .position_cost = blocking_.uses_dots()
                                                ? static_cast<double>(problem.rows * problem.taps())
                                                : 0}),
        span_(padded_stride(staging_.span(staging_.box(0)), problem.dtype) +
              2 * kCacheLineBytes / size_of(problem.dtype)),
        row_blocks_(ceil_div(problem.rows, blocking_.rows)),
        channel_blocks_(ceil_div(problem.channels, blocking_.channels)) {
    const auto& [z, y, x] = problem.axes;
    for (std::int64_t i = 0; i < std::ssize(z.taps); ++i) {
      for (std::int64_t j = 0; j < std::ssize(y.taps); ++j) {
        for (std::int64_t k = 0; k < std::ssize(x.taps); ++k) {
          offsets_.push_back(staging_.tap_offset(i, j, k));
          tap_weights_.push_back(z.taps[i].weight + y.taps[j].weight + x.taps[k].weight);
        }
      }
    }
    const std::int64_t taps = problem.taps();
    offsets_.resize(blocking_.channels * taps);
    for (std::int64_t k = taps; k < std::ssize(offsets_); ++k) {
      offsets_[k] = offsets_[k - taps] + staging_.channel_stride();
    }
    is_contiguous_ = problem.weights.channel_stride == taps || problem.channels == 1;
    for (std::int64_t t = 0; t < taps; ++t) is_contiguous_ &= tap_weights_[t] == t;
  }

  // Returns whether the gradient is finite.
  bool run() const {
    const DType dtype = problem_.dtype;
    const double work = problem_.multiplications();
    const std::int64_t blocks =
        ceil_div(problem_.groups, blocking_.groups) * channel_blocks_ * row_blocks_;
    const std::int64_t bytes = blocking_.elements * size_of(dtype);
    const std::int64_t boxes = staging_.boxes();
    const std::int64_t pieces = sum_pieces(work, boxes, blocks, blocks * bytes);
    const Scratch partial(pieces > 1 ? pieces * blocks * bytes : 0);
    const auto partial_sums = [&](std::int64_t piece, std::int64_t index) {
      return partial.as<std::byte>() + (piece * blocks + index) * bytes;
    };
    std::atomic<bool> finite = true;

    for_each_run(work, pieces * blocks, [&](Interval<std::int64_t> tasks) {
      const Buffers buffers(*this);
      const Scratch own(pieces > 1 ? 0 : bytes);
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        const std::int64_t piece = task / blocks;
        const Block part = block(task % blocks);
        void* const total = pieces > 1 ? partial_sums(piece, task % blocks) : own.as<void>();
        sum_arrays(dtype, total, blocking_.elements, cut(boxes, pieces, piece),
                   cut(boxes, pieces, piece + 1),
                   [&](std::int64_t box, void* sums) { add_box(part, box, buffers, sums); });
        if (pieces == 1 && !write(part, total)) finite = false;
      }
    });
    if (pieces == 1) return finite;

    const auto additions = static_cast<double>(pieces * blocks * bytes);
    for_each_run(additions, blocks, [&](Interval<std::int64_t> indices) {
      for (std::int64_t i = indices.begin; i < indices.end; ++i) {
        for (std::int64_t piece = 1; piece < pieces; ++piece) {
          add_array(dtype, partial_sums(0, i), partial_sums(piece, i), blocking_.elements);
        }
        if (!write(block(i), partial_sums(0, i))) finite = false;
      }
    });
    return finite;
  }

 private:
  struct Buffers {
    explicit Buffers(const WeightGradient& owner)
        : output_bytes(owner.span_ * size_of(owner.problem_.dtype) *
                       (owner.blocking_.uses_dots() ? owner.blocking_.groups * owner.blocking_.rows
                                                    : owner.blocking_.panel_width)),
          staged(checked_numel({owner.blocking_.groups * owner.blocking_.channels,
                                owner.staging_.channel_stride(), size_of(owner.problem_.dtype)})),
          output(output_bytes),
          places(owner.span_ * std::int64_t{sizeof(std::int64_t)}) {
      std::memset(output.as<void>(), 0, output_bytes);  // for the lanes beyond the last row
    }

    std::int64_t output_bytes;
    Scratch staged;
    Scratch output;
    Scratch places;
  };

  Block block(std::int64_t index) const {
    const auto piece = [](std::int64_t i, std::int64_t size, std::int64_t total) {
      return Interval{i * size, std::min((i + 1) * size, total)};
    };
    return {
        .groups = piece(index / row_blocks_ / channel_blocks_, blocking_.groups, problem_.groups),
        .channels =
            piece(index / row_blocks_ % channel_blocks_, blocking_.channels, problem_.channels),
        .rows = piece(index % row_blocks_, blocking_.rows, problem_.rows)};
  }

  // The channels of an image that are `within` each of `groups`, which have `size` channels each.
  static Interval<std::int64_t> across(Interval<std::int64_t> groups, std::int64_t size,
                                       Interval<std::int64_t> within) {
    return {groups.begin * size + within.begin, (groups.end - 1) * size + within.end};
  }

  void add_box(const Block& part, std::int64_t index, const Buffers& buffers, void* sums) const {
    const Box box = staging_.box(index);
    staging_.read_input(box, across(part.groups, problem_.channels, part.channels),
                        buffers.staged.as<void>());
    blocking_.uses_dots() ? add_dots(part, box, buffers, sums)
                          : add_panels(part, box, buffers, sums);
  }

  void add_panels(const Block& part, const Box& box, const Buffers& buffers, void* sums) const {
    auto* const places = buffers.places.as<std::int64_t>();
    std::int64_t positions = 0;
    for (std::int64_t row = 0; row < box.rows.size(); ++row) {
      for (std::int64_t slice = 0; slice < box.slices.size(); ++slice) {
        const std::int64_t first = staging_.place(row, slice, 0);
        for (std::int64_t col = 0; col < box.cols.size(); ++col) places[positions++] = first + col;
      }
    }
    const Interval outputs = across(part.groups, problem_.rows, part.rows);
    for (std::int64_t first = outputs.begin; first < outputs.end; first += blocking_.panel_width) {
      const Interval some = {first, std::min(first + blocking_.panel_width, outputs.end)};
      staging_.read_output_transposed(box, some, buffers.output.as<void>(), blocking_.panel_width);
      const PanelProduct product = {.dtype = problem_.dtype,
                                    .rows = some.size(),
                                    .positions = positions,
                                    .depth = part.channels.size() * problem_.taps(),
                                    .staged = buffers.staged.as<void>(),
                                    .offsets = offsets_.data(),
                                    .places = places,
                                    .panel = buffers.output.as<void>(),
                                    .sums = advance(sums, problem_.dtype, first - outputs.begin),
                                    .sum_stride = blocking_.width};
      with_isa([&](auto isa) { multiply_cpu(isa, product); });
    }
  }

  void add_dots(const Block& part, const Box& box, const Buffers& buffers, void* sums) const {
    const DType dtype = problem_.dtype;
    const std::int64_t depth = part.channels.size() * problem_.taps();
    void* const values = buffers.output.as<void>();
    std::memset(values, 0, buffers.output_bytes);
    staging_.read_output(box, across(part.groups, problem_.rows, part.rows), {values, span_});
    for (std::int64_t group = 0; group < part.groups.size(); ++group) {
      const std::int64_t staged = group * problem_.channels * staging_.channel_stride();
      for (std::int64_t row = 0; row < problem_.rows; ++row) {
        const WindowDots product = {
            .dtype = dtype,
            .positions = staging_.span(box),
            .depth = depth,
            .staged = advance(buffers.staged.as<void>(), dtype, staged),
            .offsets = offsets_.data(),
            .values = advance(values, dtype, (group * problem_.rows + row) * span_),
            .sums = advance(sums, dtype, group * depth * blocking_.width + row),
            .sum_stride = blocking_.width};
        with_isa([&](auto isa) { multiply_cpu(isa, product); });
      }
    }
  }

  // Returns whether the block is finite.
  bool write(const Block& part, void* sums) const {
    const Weights& weights = problem_.weights;
    const std::int64_t taps = problem_.taps();
    const std::int64_t lines = part.channels.size() * taps;
    for (std::int64_t group = 0; group < part.groups.size(); ++group) {
      const StridedMatrix from =
          row_major(sums, problem_.dtype, blocking_.width).from(group * lines, 0);
      StridedMatrix to = {.data = weights.data,
                          .dtype = weights.dtype,
                          .row_stride = weights.channel_stride,
                          .col_stride = weights.row_stride};
      to = to.from(part.channels.begin, part.rows.begin)
               .moved((part.groups.begin + group) * weights.group_stride);
      if (is_contiguous_) {
        to.row_stride = 1;
        copy_matrix(to, from, lines, part.rows.size());
        continue;
      }
      for (std::int64_t t = 0; t < taps; ++t) {
        copy_matrix(to.moved(tap_weights_[t]),
                    row_major(from.from(t, 0).data, from.dtype, taps * blocking_.width),
                    part.channels.size(), part.rows.size());
      }
    }
    return with_isa([&](auto isa) {
      return all_finite_cpu(isa, problem_.dtype, sums, part.groups.size() * lines, blocking_.width,
                            part.rows.size());
    });
  }

  const Correlation& problem_;
  Blocking blocking_;
  Staging staging_;
  std::int64_t span_;  // room for the positions of a box, and for a vector beyond them
  std::int64_t row_blocks_;
  std::int64_t channel_blocks_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::int64_t> tap_weights_;
  bool is_contiguous_ = false;  // whether each row of the weights is in the order of the lines
};

void clear_tap(const Correlation& problem) {
  const Weights& weights = problem.weights;
  std::int64_t zero = 0;
  StridedMatrix to = {.data = weights.data,
                      .dtype = weights.dtype,
                      .row_stride = weights.row_stride,
                      .col_stride = weights.channel_stride};
  for (const Axis& axis : problem.axes) to = to.moved(axis.taps.front().weight);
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
