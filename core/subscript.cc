#include "tessera/core/subscript.h"

#include <algorithm>
#include <utility>

#include "tessera/core/internal/check.h"

namespace tessera {
namespace {

using internal::concat;
using Kind = Subscript::Kind;

bool is_mask(const Tensor& array) {
  return array.dtype() == DType::kBool || array.dtype() == DType::kUInt8;
}

std::string spell(const Slice& slice) {
  const auto bound = [](std::optional<std::int64_t> value) { return value ? concat(*value) : ""; };
  return concat(bound(slice.start), ":", bound(slice.stop),
                slice.step == 1 ? "" : concat(":", slice.step));
}

std::string spell(const Subscript& subscript) {
  switch (subscript.kind()) {
    case Kind::kInteger:
      return concat(subscript.integer());
    case Kind::kSlice:
      return spell(subscript.slice());
    case Kind::kNewAxis:
      return "None";
    case Kind::kEllipsis:
      return "...";
    case Kind::kBool:
      return subscript.integer() != 0 ? "True" : "False";
    case Kind::kArray:
      break;
  }
  return concat(subscript.array().dtype(), " tensor of shape ", subscript.array().sizes());
}

}  // namespace

// A tensor of floats stays an array, for the operator to refuse under its own name.
Subscript::Subscript(Tensor array) : kind_(array.defined() ? Kind::kArray : Kind::kSlice) {
  if (!array.defined() || array.dim() > 0 || array.is_floating_point()) {
    array_ = std::move(array);
    return;
  }
  kind_ = is_mask(array) ? Kind::kBool : Kind::kInteger;
  integer_ = array.item<std::int64_t>();
}

Subscript::Subscript(std::initializer_list<std::int64_t> positions)
    : Subscript(tensor(IntList(positions))) {}

std::string to_string(SubscriptList subscripts) {
  std::string text = "[";
  for (const Subscript& subscript : subscripts) {
    text.append(&subscript == subscripts.begin() ? "" : ", ").append(spell(subscript));
  }
  return text + "]";
}

namespace internal {

struct SubscriptAccess {
  static void drop_array(Subscript& subscript) { subscript.array_ = {}; }
};

bool has_mask(SubscriptList subscripts) {
  return std::ranges::any_of(arrays_of(subscripts), is_mask);
}

std::vector<Tensor> arrays_of(SubscriptList subscripts) {
  std::vector<Tensor> arrays;
  for (const Subscript& subscript : subscripts) {
    if (subscript.kind() == Kind::kArray) arrays.push_back(subscript.array());
  }
  return arrays;
}

std::vector<Subscript> without_arrays(SubscriptList subscripts) {
  std::vector<Subscript> result = subscripts.to_vector();
  std::ranges::for_each(result, SubscriptAccess::drop_array);
  return result;
}

std::vector<Subscript> with_arrays(SubscriptList subscripts, TensorList arrays) {
  std::vector<Subscript> result = subscripts.to_vector();
  const Tensor* next = arrays.begin();
  for (Subscript& subscript : result) {
    if (subscript.kind() == Kind::kArray) subscript = *next++;
  }
  return result;
}

}  // namespace internal
}  // namespace tessera
