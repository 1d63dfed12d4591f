#include <algorithm>

#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

bool is_mask(Value array) {
  return array.dtype() == DType::kBool || array.dtype() == DType::kUInt8;
}

// Applies the subscripts from left to right, and leaves the arrays to the end.
class Selection {
 public:
  Selection(const Call& c, Value x, std::int64_t rank) : c_(c), x_(x), rank_(rank) {
    const Values arrays = c.tensors("indices");
    const std::string_view kinds = c.text("indices");
    std::int64_t named = std::ranges::count(kinds, 'i') + std::ranges::count(kinds, 's');
    for (const Value array : arrays) named += is_mask(array) ? array.dim() : 1;
    auto array = arrays.begin();
    for (const char kind : kinds) {
      if (kind == 'i') select();
      if (kind == 's') slice();
      if (kind == 'e') axis_ += rank - named;
      if (kind == 'n' || kind == 'b') insert_axis(/*picks=*/kind == 'b');
      if (kind == 'a') pick(*array++);
    }
  }

  Value result() const {
    if (positions_.empty()) return x_;
    if (positions_.size() == 1) return gathered(x_, axes_[0], positions_[0]);

    Value broadcast = positions_[0];
    for (const Value other : positions_) broadcast = expanded_like(broadcast, other);
    Values columns;
    for (const Value each : positions_) {
      columns.push_back(unsqueezed(expanded_like(each, broadcast), picked_rank_));
    }
    Ints order = axes_;
    for (std::int64_t d = 0; d < rank_; ++d) {
      if (std::ranges::count(axes_, d) == 0) order.push_back(d);
    }
    const Value picked =
        node("GatherND", {permuted(x_, order), concatenated(columns, picked_rank_)});

    // Arrays side by side put their shape in their place.
    const std::int64_t count = std::ssize(axes_);
    if (axes_.back() - axes_.front() + 1 != count) return picked;
    Ints back = axes_from(0, picked_rank_ + rank_ - count);
    std::rotate(back.begin(), back.begin() + picked_rank_, back.begin() + picked_rank_ + axes_[0]);
    return permuted(picked, back);
  }

 private:
  Size next_number() { return c_.size("indices", numbers_read_++); }

  void select() {
    x_ = gathered(x_, axis_, next_number().scalar(c_.graph()));
    --rank_;
  }

  void slice() {
    const Size start = next_number();
    const Size end = next_number();
    x_ = sliced(x_, axis_++, start, end, next_number());
  }

  // A bool is a new axis, and an array that picks its one element or nothing.
  void insert_axis(bool picks) {
    x_ = unsqueezed(x_, axis_);
    ++rank_;
    if (picks) {
      add_positions(range(c_.graph(), 0, next_number()), 1);
    } else {
      ++axis_;
    }
  }

  void pick(Value array) {
    if (!is_mask(array)) return add_positions(cast(array, DType::kInt64), array.dim());
    const Value coordinates = node(DType::kInt64, "NonZero", {array});
    for (std::int64_t d = 0; d < array.dim(); ++d) {
      add_positions(gathered(coordinates, 0, c_.graph().scalar(d, DType::kInt64)), 1);
    }
  }

  void add_positions(Value positions, std::int64_t rank) {
    positions_.push_back(positions);
    axes_.push_back(axis_++);
    picked_rank_ = std::max(picked_rank_, rank);
  }

  const Call& c_;
  Value x_;
  std::int64_t rank_;      // of `x_`
  std::int64_t axis_ = 0;  // of `x_`, for the next subscript
  std::size_t numbers_read_ = 0;
  Values positions_;
  Ints axes_;
  std::int64_t picked_rank_ = 0;  // of the arrays, broadcast
};

Value map_index(const Call& c) {
  const Value x = c.tensor("input");
  return Selection(c, x, x.dim()).result();
}

Value map_index_put(const Call& c) {
  const Value x = c.tensor("input");
  const Value given = c.tensor("values");
  const Value values = cast(given, x.dtype());
  const bool accumulates = c.flag("accumulate");
  if (c.text("indices") == "a" && is_mask(c.tensor("indices")) && given.dim() == 0 &&
      !accumulates) {
    const Value mask = cast(c.tensor("indices"), DType::kBool);
    return where(unsqueezed(mask, axes_from(mask.dim(), x.dim())), values, x);
  }
  // Leading sizes of 1 that `values` has beyond the selection's go when both are flattened.
  const Value positions = Selection(c, positions_in(x), x.dim()).result();
  if (!accumulates) return put(x, positions, expanded_like(values, positions));
  c.require_opset(16, "with accumulate");
  return put(widened(x), positions, expanded_like(widened(values), positions),
             {{"reduction", "add"}});
}

constexpr Mapping kMappings[] = {
    {"index", map_index},
    {"index_put", map_index_put},
};

}  // namespace

Mappings subscript_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
