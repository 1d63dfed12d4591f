#include "tessera/cuda/kernels/copy/mapped_box.h"

#include <algorithm>
#include <numeric>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/cuda/kernels/pieces.h"

namespace tessera::internal::cuda {
namespace {

using Visit = absl::FunctionRef<void(const MappedBox&, std::int64_t)>;

struct Axis {
  // Whether each position reads one element, at a constant step.
  bool is_straight() const {
    return stretches.size() == 1 && stretches[0].count == 1 &&
           stretches[0].end - stretches[0].begin == size;
  }

  bool is_single() const { return size == 1 && (stretches.empty() || is_straight()); }

  // The positions [begin, end), numbered from 0.
  Axis part(std::int64_t begin, std::int64_t end) const {
    Axis result = {.size = end - begin, .stride = stride};
    for (MappedStretch<std::int64_t> stretch : stretches) {
      stretch.begin = std::max(stretch.begin, begin) - begin;
      stretch.end = std::min(stretch.end, end) - begin;
      stretch.origin += begin * stretch.step;
      if (stretch.begin < stretch.end) result.stretches.push_back(stretch);
    }
    return result;
  }

  std::int64_t size;
  std::int64_t stride;
  absl::InlinedVector<MappedStretch<std::int64_t>, kMaxStretches> stretches = {};
};

using Axes = absl::InlinedVector<Axis, MappedBox::kMaxRank>;

// `run` starts at `start` of its dimension.
MappedStretch<std::int64_t> stretch_of(const Run& run, std::int64_t start, std::int64_t stride,
                                       MapDirection direction) {
  if (direction == MapDirection::kForward) {
    return {start, start + run.length, 1, (run.first - start * run.step) * stride,
            run.step * stride};
  }
  if (run.step == 0) return {run.first, run.first + 1, run.length, start * stride, 0};
  const std::int64_t begin = run.step > 0 ? run.first : run.first - run.length + 1;
  return {begin, begin + run.length, 1, (start - run.first * run.step) * stride, run.step * stride};
}

// Adds what an axis of size 1 reads, which is one element or none, to what `axis` does.
void absorb(Axis& axis, const Axis& single) {
  if (single.stretches.empty()) return axis.stretches.clear();
  for (MappedStretch<std::int64_t>& stretch : axis.stretches)
    stretch.origin += single.stretches[0].origin;
}

// Appends `axis`, as part of the last one if it can be.
void append(Axes& axes, Axis axis) {
  if (axes.empty()) return axes.push_back(axis);
  Axis& last = axes.back();
  if (axis.is_single()) return absorb(last, axis);
  if (last.is_single()) {
    absorb(axis, last);
    last = axis;
  } else if (last.is_straight() && axis.is_straight() &&
             axis.stretches[0].step == last.size * last.stretches[0].step) {
    last.stretches[0].origin += axis.stretches[0].origin;
    last.stretches[0].end = last.size *= axis.size;
  } else {
    axes.push_back(axis);
  }
}

MappedBox box_of(const Axes& axes) {
  MappedBox box;
  for (const Axis& axis : axes) {
    MappedAxis& mapped = box.axes[box.rank++];
    box.numel *= static_cast<int>(axis.size);
    mapped.size = Divider(axis.size);
    mapped.stride = axis.stride;
    for (const auto& [begin, end, count, origin, step] : axis.stretches) {
      mapped.stretches[mapped.stretch_count++] = {static_cast<int>(begin), static_cast<int>(end),
                                                  count, origin, step};
    }
  }
  return box;
}

// Halving the slowest axis keeps each part dense.
void visit_halves(const Axes& unmerged, std::int64_t offset, Visit visit) {
  Axes axes;
  std::int64_t numel = 1;
  for (const Axis& axis : unmerged) {
    append(axes, axis);
    numel *= axis.size;
  }
  if (numel <= kPieceLimit && axes.size() <= MappedBox::kMaxRank)
    return visit(box_of(axes), offset);

  const auto slowest = std::find_if(axes.rbegin(), axes.rend(), [](auto& a) { return a.size > 1; });
  const std::int64_t size = slowest->size;
  const std::int64_t half = size / 2;
  const Axis second = slowest->part(half, size);
  *slowest = slowest->part(0, half);
  visit_halves(axes, offset, visit);
  *slowest = second;
  visit_halves(axes, offset + numel / size * half, visit);
}

}  // namespace

void for_each_box(const Tensor& written, const Tensor& read, const DimMaps& maps,
                  MapDirection direction, Visit visit) {
  if (written.numel() == 0) return;
  DimVector order(written.dim());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t d) { return written.stride(d); });

  Axes axes = {{.size = 1, .stride = 0, .stretches = {{.end = 1, .count = 1}}}};
  for (const std::int64_t d : order) {
    Axis axis = {.size = written.size(d), .stride = read.stride(d)};
    std::int64_t start = 0;
    for (const Run& run : maps[d]) {
      if (run.length > 0 && !run.is_fill) {
        axis.stretches.push_back(stretch_of(run, start, axis.stride, direction));
      }
      start += run.length;
    }
    check(axis.stretches.size() <= kMaxStretches, "a GPU reads at most 3 runs of a dimension");
    axes.push_back(axis);
  }
  visit_halves(axes, 0, visit);
}

}  // namespace tessera::internal::cuda
