#include "tessera/ops/pooling/passes.h"

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"

namespace tessera::internal::pooling {
namespace {

void list_taps(const Axis& axis, Span windows, Span* taps) {
  for (std::int64_t j = 0; j < windows.count; ++j) taps[j] = taps_of(axis, windows.first + j);
}

// `windows_over` each of the elements `part`, without its divisions.
void list_windows(const Axis& axis, Span part, Span* windows) {
  std::int64_t first = windows_over(axis, part).first;
  std::int64_t end = first;
  for (std::int64_t i = part.first; i < part.first + part.count; ++i) {
    while (end < axis.windows && start_of(axis, end) <= i) ++end;
    while (first < end && start_of(axis, first) + axis.kernel <= i) ++first;
    windows[i - part.first] = {.first = first, .count = end - first};
  }
}

// Whether a pass along `dim` is best made straight from 16-bit floats: it reads whole vectors of
// them, and each only a few times.
bool widens_in_pass(const Passes::Plan& plan, const Block& source, int dim) {
  constexpr std::int64_t kShortestRun = 16;
  constexpr std::int64_t kMostTaps = 16;
  constexpr std::int64_t kMostReads = 3;
  const Axis& axis = plan.geometry->axis(dim);
  const int inner = dims_of(plan.order)[0];
  return is_16bit_float(source.dtype) && plan.dtype == DType::kFloat32 && dim != inner &&
         source.strides[inner] == 1 && source.sizes[inner] >= kShortestRun &&
         axis.kernel <= kMostTaps && axis.kernel / kMostReads <= axis.stride;
}

}  // namespace

void Passes::run_into(const Block& target, const Block& source) {
  // Positions share the strides of their values, and the kernels want a contiguous innermost run.
  if (plan_.fold != Fold::kLocatedMax && target.is_dense(plan_.dtype, plan_.order, 1)) {
    run_passes(source, &target);
  } else {
    copy_block(target, run(source), plan_.order);
  }
}

bool Passes::needs_pass(int dim) const {
  const Axis& axis = plan_.geometry->axis(dim);
  return axis.kernel > 1 || axis.stride > 1 || (plan_.fold == Fold::kLocatedMax && axis.size > 1);
}

Block Passes::run_passes(const Block& source, const Block* target) {
  absl::InlinedVector<int, 3> dims;
  for (const int dim : {kWidth, kHeight, kDepth}) {
    if (needs_pass(dim)) dims.push_back(dim);
  }
  if (dims.empty()) dims.push_back(kWidth);
  // The pass along rows costs the most per element, so a sum leaves it until there are the fewest.
  const auto shrinks = [&](int dim) { return plan_.geometry->axis(dim).stride > 1; };
  const bool rows_get_fewer = !plan_.adjoint && (shrinks(kHeight) || shrinks(kDepth));
  if (plan_.fold == Fold::kSum && rows_get_fewer) std::ranges::reverse(dims);

  int turn = 0;
  Block from = widens_in_pass(plan_, source, dims.front())
                   ? source
                   : value_stages_[turn].dense(source, plan_.dtype, plan_.order, 1);
  for (const int dim : dims) {
    turn = 1 - turn;
    Extents sizes = from.sizes;
    sizes[dim] = tile_.target[dim].count;
    const Block to = dim == dims.back() && target != nullptr
                         ? *target
                         : value_stages_[turn].make(sizes, plan_.dtype, plan_.order);
    const Block to_positions =
        plan_.fold == Fold::kLocatedMax
            ? position_stages_[turn].make(sizes, position_dtype(plan_.dtype), plan_.order)
            : Block();
    run_pass(dim, from, to, to_positions);
    from = to;
    positions_ = to_positions;
  }
  return from;
}

void Passes::run_pass(int dim, const Block& from, const Block& to,
                      const Block& to_positions) const {
  const PassKernels kernels =
      with_isa([&](auto isa) { return pass_kernels_cpu(isa, plan_.fold, plan_.dtype); });
  const Axis& axis = plan_.geometry->axis(dim);
  const Span target = tile_.target[dim];
  const bool along_rows = dim == kWidth && plan_.order == Order::kPlanar;
  Loops loops(from, to, plan_.order, dim);

  Runs runs = {.taps = nullptr,
               .stored = from.dtype,
               .length = 1,
               .from_step = from.strides[dim],
               .to_step = to.strides[dim]};
  std::optional<Scratch> taps;
  if (!along_rows) {
    if (loops[0].from == 1 && loops[0].to == 1) runs.length = loops.take().size;
    auto* const list = taps.emplace(target.count * std::int64_t{sizeof(Span)}).as<Span>();
    (plan_.adjoint ? list_windows : list_taps)(axis, target, list);
    runs.taps = list;
  }

  const Loops::Loop lines = loops.take();
  loops.for_each([&](std::int64_t from_offset, std::int64_t to_offset) {
    const PassArgs pass = {
        .axis = axis,
        .adjoint = plan_.adjoint,
        .source = tile_.source[dim],
        .target = target,
        .from = from.at(from_offset),
        .to = to.at(to_offset),
        .from_positions = positions_.data != nullptr ? positions_.at(from_offset) : nullptr,
        .to_positions = to_positions.data != nullptr ? to_positions.at(to_offset) : nullptr,
        .position_step = plan_.geometry->plane_size(dim + 1),
        .lines = lines.size,
        .from_line = lines.from,
        .to_line = lines.to};
    if (along_rows) {
      kernels.fold_rows(pass);
    } else {
      kernels.fold_runs(pass, runs);
    }
  });
}

}  // namespace tessera::internal::pooling
