#include "tessera/ops/subscript/region.h"

#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/view/stepping.h"

namespace tessera::internal {
namespace {

using Kind = Subscript::Kind;

bool is_mask(const Tensor& array) {
  return array.dtype() == DType::kBool || array.dtype() == DType::kUInt8;
}

bool holds_positions(const Tensor& array) {
  return array.dtype() == DType::kInt64 || array.dtype() == DType::kInt32;
}

// The dimensions of `input` that an ellipsis stands for.
std::int64_t count_unnamed(const Tensor& input, SubscriptList indices) {
  std::int64_t named = 0;
  std::int64_t ellipses = 0;
  for (const Subscript& item : indices) {
    if (item.kind() == Kind::kInteger || item.kind() == Kind::kSlice) ++named;
    if (item.kind() == Kind::kEllipsis) ++ellipses;
    if (item.kind() != Kind::kArray) continue;
    const Tensor& array = item.array();
    check(is_mask(array) || holds_positions(array), "indices[", &item - indices.begin(),
          "] must be int64, int32 or bool, got ", array.dtype());
    named += is_mask(array) ? array.dim() : 1;
  }
  check(ellipses <= 1, "indices must have at most one ellipsis, got ", indices);
  check(named <= input.dim(), "indices must name at most the ", input.dim(),
        " dimensions of shape ", input.sizes(), ", got ", named, " in ", indices);
  return input.dim() - named;
}

// Builds a region from left to right.
class Cutter {
 public:
  Cutter(Region& region, const Tensor& input) : region_(region), input_(input) {}

  void keep(std::int64_t count) {
    for (; count > 0; --count, ++dim_) add(input_.sizes()[dim_], input_.strides()[dim_]);
  }

  void keep_rest() { keep(input_.dim() - dim_); }

  // With the stride that `unsqueeze` gives.
  void insert() { add(1, dim_ < input_.dim() ? stride_of(size()) : 1); }

  void select(std::int64_t position) {
    check(position >= -size() && position < size(), "index must be in [", -size(), ", ", size(),
          ") for dimension ", dim_, " of shape ", input_.sizes(), ", got ", position);
    skip(position < 0 ? position + size() : position);
    ++dim_;
  }

  void slice(const Slice& slice) {
    check(slice.step > 0, "the step of a slice must be positive, got ", slice.step);
    const auto resolve = [&](std::int64_t bound) {
      return std::clamp<std::int64_t>(bound < 0 ? bound + size() : bound, 0, size());
    };
    const std::int64_t first = resolve(slice.start.value_or(0));
    const std::int64_t span = resolve(slice.stop.value_or(size())) - first;
    skip(first);
    // A step beyond the size is never taken.
    add(span > 0 ? (span - 1) / slice.step + 1 : 0,
        slice.step <= size() ? stride_of(slice.step) : stride());
    ++dim_;
  }

  void pick_if(bool condition) {
    const Tensor mask = allocate(1, {.dtype = DType::kBool, .device = input_.device()});
    fill_elements(mask, condition);
    note(mask);
    insert();
  }

  // An array on the CPU may pick from a tensor anywhere.
  void pick(const Tensor& given, std::int64_t place) {
    check(!given.is_cuda() || given.device() == input_.device(), "indices[", place,
          "] must be on the CPU or with input on ", input_.device(), ", got ", given.device());
    const Tensor array = on_device(given, input_.device());
    if (!is_mask(array)) {
      note(array);
      keep(1);
      return;
    }
    const IntList covered = input_.sizes().drop_first(dim_).first(array.dim());
    check(array.sizes() == covered, "indices[", place, "] is a mask, so it must have the sizes ",
          covered, " that shape ", input_.sizes(), " has from dimension ", dim_, " on, got ",
          array.sizes());
    if (array.dtype() != DType::kBool) warn("index: a uint8 mask is deprecated; use a bool one");
    note(as_dtype(array, DType::kBool));
    keep(array.dim());
  }

 private:
  std::int64_t size() const { return input_.sizes()[dim_]; }
  std::int64_t stride() const { return input_.strides()[dim_]; }

  std::int64_t stride_of(std::int64_t count) const {
    return stride_over(count, stride(), input_.element_size());
  }

  void skip(std::int64_t count) {
    region_.offset = offset_after(region_.offset, count, stride(), input_.element_size());
  }

  void add(std::int64_t new_size, std::int64_t new_stride) {
    region_.sizes.push_back(new_size);
    region_.strides.push_back(new_stride);
  }

  void note(const Tensor& array) {
    region_.arrays.push_back(
        {.tensor = array, .dim = std::ssize(region_.sizes), .input_dim = dim_});
  }

  Region& region_;
  const Tensor& input_;
  std::int64_t dim_ = 0;  // the next of the input
};

}  // namespace

Region::Region(const Tensor& input, SubscriptList indices) : offset(input.storage_offset()) {
  const std::int64_t unnamed = count_unnamed(input, indices);
  Cutter cutter(*this, input);
  for (const Subscript& item : indices) {
    switch (item.kind()) {
      case Kind::kInteger:
        cutter.select(item.integer());
        break;
      case Kind::kSlice:
        cutter.slice(item.slice());
        break;
      case Kind::kNewAxis:
        cutter.insert();
        break;
      case Kind::kEllipsis:
        cutter.keep(unnamed);
        break;
      case Kind::kBool:
        cutter.pick_if(item.integer() != 0);
        break;
      case Kind::kArray:
        cutter.pick(item.array(), &item - indices.begin());
        break;
    }
  }
  cutter.keep_rest();
}

Tensor Region::view_of(const Tensor& input) const {
  return make_alias(input, sizes, strides, offset);
}

bool is_basic(SubscriptList indices) {
  return std::ranges::none_of(indices, [](const Subscript& item) {
    return item.kind() == Kind::kArray || item.kind() == Kind::kBool;
  });
}

bool picks_plain_rows(const Tensor& input, SubscriptList indices) {
  if (indices.size() != 1 || indices[0].kind() != Kind::kArray) return false;
  const Tensor& array = indices[0].array();
  return array.dim() == 1 && holds_positions(array) && input.dim() > 0 && input.numel() > 0 &&
         input.is_contiguous() && array.device() == input.device();
}

}  // namespace tessera::internal
