#include "tessera/ops/subscript/selection.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>
#include <optional>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/strided_loop.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/indexing/index_checks.h"
#include "tessera/ops/indexing/indexed_loop.h"
#include "tessera/ops/indexing/positions.h"
#include "tessera/ops/nonzero.h"
#include "tessera/ops/subscript/row_numbers_cpu.h"
#include "tessera/ops/subscript/row_numbers_gpu.h"
#include "tessera/ops/view/flat_stride.h"

namespace tessera::internal {
namespace {

// The strides of `tensor` once it is broadcast to `rank` dimensions, or has lost leading ones.
DimVector broadcast_strides(const Tensor& tensor, std::int64_t rank) {
  DimVector strides(rank, 0);
  for (std::int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.sizes()[d] != 1) strides[d + rank - tensor.dim()] = tensor.strides()[d];
  }
  return strides;
}

}  // namespace

Selection::Selection(const Tensor& input, const Region& region, const char* operation)
    : input_(input), operation_(operation), offset_(region.offset) {
  for (const Region::Array& array : region.arrays) {
    if (array.is_mask()) {
      pick_by_mask(array.tensor, IntList(region.strides).drop_first(array.dim));
    } else {
      picked_.push_back({.positions = array.tensor,
                         .size = region.sizes[array.dim],
                         .stride = region.strides[array.dim],
                         .input_dim = array.input_dim});
    }
  }
  for (const Picked& picked : picked_) {
    const DimVector before = broadcast_;
    check(broadcast_into(broadcast_, picked.positions.sizes()),
          "the arrays among indices must broadcast to one shape, got ", before, " and then ",
          picked.positions.sizes(), picked.input_dim < 0 ? ", the true elements of a mask" : "");
  }
  count_ = checked_numel(broadcast_);
  is_distinct_ = count_ == 1 || std::ranges::any_of(picked_, [&](const Picked& picked) {
                   return picked.input_dim < 0 && picked.positions.numel() == count_;
                 });
  arrange(region);
}

// The dimensions under a mask count as one if their strides allow it.
void Selection::pick_by_mask(const Tensor& mask, IntList strides) {
  if (const std::optional<std::int64_t> stride = flat_stride(mask.sizes(), strides)) {
    picked_.push_back({true_positions(mask), mask.numel(), *stride, -1});
    return;
  }
  const Tensor all = nonzero(mask);
  for (std::int64_t d = 0; d < mask.dim(); ++d) {
    picked_.push_back(
        {make_alias(all, all.size(0), all.stride(0), all.storage_offset() + d * all.stride(1)),
         mask.size(d), strides[d], -1});
  }
}

void Selection::arrange(const Region& region) {
  const auto end_of = [](const Region::Array& array) {
    return array.dim + (array.is_mask() ? array.tensor.dim() : 1);
  };
  const auto are_apart = [&](const Region::Array& left, const Region::Array& right) {
    return end_of(left) != right.dim;
  };
  const bool adjacent = std::ranges::adjacent_find(region.arrays, are_apart) == region.arrays.end();
  place_ = adjacent ? region.arrays[0].dim : 0;

  const Region::Array* array = region.arrays.begin();
  for (std::int64_t d = 0; d < std::ssize(region.sizes);) {
    if (d == place_) sizes_.insert(sizes_.end(), broadcast_.begin(), broadcast_.end());
    if (array != region.arrays.end() && array->dim == d) {
      d = end_of(*array++);
      continue;
    }
    if (region.sizes[d] != 1) {
      const Rest rest = {region.sizes[d], region.strides[d], std::ssize(sizes_)};
      rest_.insert(std::ranges::upper_bound(rest_, rest.stride, std::greater(), &Rest::stride),
                   rest);
    }
    sizes_.push_back(region.sizes[d++]);
  }
  checked_numel(sizes_, input_.element_size());
}

bool Selection::is_empty() const { return std::ranges::count(sizes_, 0) > 0; }

void Selection::check_range() const {
  if (count_ == 0) return;
  for (const Picked& picked : picked_) {
    if (picked.input_dim >= 0)
      check_index_range(picked.positions, input_, picked.input_dim, origin_of(picked));
  }
}

Tensor Selection::allocate_result() const {
  if (std::ranges::is_sorted(rest_, {}, &Rest::result_dim)) {
    return allocate(sizes_, input_.options());
  }
  DimVector order(sizes_.size(), 0);
  for (const Rest& rest : rest_) order[rest.result_dim] = rest.stride;
  return allocate_strided(sizes_, dense_strides(sizes_, order), input_.options());
}

// The largest that reaches every combination of positions.
std::int64_t Selection::row_stride() const {
  if (picked_.size() == 1) return picked_[0].stride;
  std::int64_t stride = 0;
  for (const Picked& picked : picked_) {
    if (picked.size > 1) stride = std::gcd(stride, picked.stride);
  }
  return std::max<std::int64_t>(stride, 1);
}

std::int64_t Selection::table_rows() const {
  if (picked_.size() == 1) return picked_[0].size;
  std::int64_t span = 0;
  for (const Picked& picked : picked_) {
    if (picked.size > 1) span += (picked.size - 1) * picked.stride;
  }
  return span / row_stride() + 1;
}

std::int64_t Selection::packed_rows() const {
  std::int64_t count = 1;
  for (const Picked& picked : picked_) count *= picked.size;
  return count;
}

Tensor Selection::table() const {
  DimVector strides = {row_stride()};
  for (const Rest& rest : rest_) strides.push_back(rest.stride);
  return make_alias(input_, with_rest(table_rows()), strides, offset_);
}

Tensor Selection::block() const {
  DimVector sizes;
  DimVector strides;
  const auto add = [&](const auto& axis) {
    sizes.push_back(axis.size);
    strides.push_back(axis.stride);
  };
  std::ranges::for_each(picked_, add);
  std::ranges::for_each(rest_, add);
  return make_alias(input_, sizes, strides, offset_);
}

Tensor Selection::rows() const {
  if (picked_.size() == 1) return rows_in_block();
  const std::int64_t stride = row_stride();
  DimVector steps;
  for (const Picked& picked : picked_) steps.push_back(picked.stride / stride);
  return row_numbers(steps);
}

Tensor Selection::rows_in_block() const {
  if (picked_.size() == 1) {
    const Tensor& positions = picked_[0].positions;
    if (positions.dim() == 1) return positions;
    if (const auto stride = flat_stride(positions.sizes(), positions.strides())) {
      return make_alias(positions, count_, *stride, positions.storage_offset());
    }
  }
  DimVector sizes;
  for (const Picked& picked : picked_) sizes.push_back(picked.size);
  return row_numbers(contiguous_strides(sizes));
}

IndexOrigin Selection::origin_of(const Picked& picked) const {
  return {.operation = operation_,
          .indexed = &input_,
          .dim = picked.input_dim,
          .is_distinct = is_distinct_};
}

Tensor Selection::row_numbers(IntList steps) const {
  const Tensor numbers = allocate(broadcast_, {.dtype = DType::kInt64, .device = input_.device()});
  if (numbers.is_cuda()) {
    absl::InlinedVector<cuda::RowArray, 2> arrays;
    for (const Picked& picked : picked_) {
      arrays.push_back({&picked.positions, picked.size, steps[arrays.size()], origin_of(picked)});
    }
    cuda::write_row_numbers(numbers, arrays);
  } else {
    write_row_numbers(numbers, steps);
  }
  return make_alias(numbers, count_, 1, 0);
}

// As many arrays as one loop takes add their terms to a tile while it is in cache.
void Selection::write_row_numbers(const Tensor& numbers, IntList steps) const {
  std::atomic<bool> in_range = true;
  for (std::size_t first = 0; first < picked_.size(); first += StridedLoop::kMaxOperands - 1) {
    absl::InlinedVector<const Tensor*, StridedLoop::kMaxOperands> operands = {&numbers};
    for (std::size_t i = first; i < picked_.size() && operands.size() < StridedLoop::kMaxOperands;
         ++i) {
      operands.push_back(&picked_[i].positions);
    }
    const StridedLoop loop(operands);
    const auto matrix = [&](const StridedLoop::Tile& tile, int operand) {
      const Tensor& tensor = *operands[operand];
      return StridedMatrix{.data = tile.data[operand],
                           .dtype = tensor.dtype(),
                           .row_stride = loop.row_stride(operand) / tensor.element_size(),
                           .col_stride = loop.col_stride(operand) / tensor.element_size()};
    };
    loop.for_each_tile(kTileElements, kGrainElements / 2, [&](const StridedLoop::Tile& tile) {
      for (int operand = 1; operand < std::ssize(operands); ++operand) {
        const std::size_t i = first + operand - 1;
        const RowTerm term = {.numbers = matrix(tile, 0),
                              .positions = matrix(tile, operand),
                              .rows = tile.rows,
                              .cols = tile.cols,
                              .size = picked_[i].size,
                              .step = steps[i],
                              .is_first = i == 0};
        if (!with_isa([&](auto isa) { return add_row_term_cpu(isa, term); })) in_range = false;
      }
    });
  }
  if (!in_range) check_range();
}

DimVector Selection::with_rest(std::int64_t count) const {
  DimVector sizes = {count};
  for (const Rest& rest : rest_) sizes.push_back(rest.size);
  return sizes;
}

Tensor Selection::spread(const Tensor& column) const {
  return rest_.empty() ? column : spread_index(column, with_rest(count_), 0);
}

Tensor Selection::lines_of(const Tensor& values) const {
  const DimVector strides = broadcast_strides(values, std::ssize(sizes_));
  if (const auto stride = flat_stride(broadcast_, IntList(strides).drop_first(place_))) {
    DimVector line_strides = {*stride};
    for (const Rest& rest : rest_) line_strides.push_back(strides[rest.result_dim]);
    return make_alias(values, with_rest(count_), line_strides, values.storage_offset());
  }
  DimVector sizes = sizes_;
  for (const Rest& rest : rest_) {
    if (strides[rest.result_dim] == 0) sizes[rest.result_dim] = 1;
  }
  return lines_of(
      as_contiguous(make_alias(values, sizes, strides, values.storage_offset()), values.dtype()));
}

}  // namespace tessera::internal
