#include "tessera/tests/stress/mutation.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "tessera/core/limits.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/expand.h"
#include "tessera/tests/harness/dtype_set.h"
#include "tessera/tests/harness/input.h"

namespace tessera::harness {
namespace {

namespace by_name = internal::by_name;
using by_name::Type;
using by_name::Value;

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kOne = 1;

template <typename T>
T content_or(const Value& value, const T& otherwise) {
  const T* const content = value.get_if<T>();
  return content != nullptr ? *content : otherwise;
}

}  // namespace

// A huge one overflows a sum or a product, or asks for more memory than the cap allows.
std::int64_t Mutator::integer(std::int64_t old) {
  if (below(3) > 0) {
    const std::int64_t near = std::clamp<std::int64_t>(old, -100, 100);
    return one_of<std::int64_t>({0, 1, -1, 2, 3, -2, 7, 64, 65, near + 1, near - 1, -near});
  }
  const std::int64_t huge = one_of({(kOne << 31) - 1, kOne << 31, (kOne << 32) + 1, kOne << 40,
                                    kOne << 61, kOne << 62, kLargest - 1, kLargest});
  return one_of({huge, huge, -huge, -huge - 1});
}

double Mutator::real() {
  return one_of<double>({0, -0.0, 1, -1, 0.5, 2.5, 1e-320, 1e-30, 1e10, 1e19, 1e39, 1e308, -1e308,
                         kInf, -kInf, kNaN});
}

Scalar Mutator::number() {
  if (below(8) == 0) return below(2) == 0;
  return below(2) == 0 ? Scalar(integer(0)) : Scalar(real());
}

template <typename T, typename Change>
std::vector<T> Mutator::edited(std::vector<T> list, const T& filler, const Change& change) {
  const std::size_t kind = below(10);
  if (kind == 0) return {};
  if (kind == 1 || list.empty()) {
    list.insert(list.begin() + below(list.size() + 1), change(filler));
  } else if (kind == 2) {
    list.erase(list.begin() + below(list.size()));
  } else if (kind == 3) {
    list.resize(one_of<std::size_t>({1, 2, 3, kMaxDims, kMaxDims + 1}), filler);
  } else if (kind == 4) {
    std::ranges::fill(list, change(list[0]));
  } else {
    const std::size_t at = below(list.size());
    list[at] = change(list[at]);
  }
  return list;
}

std::vector<std::int64_t> Mutator::integers(std::vector<std::int64_t> old) {
  return edited(std::move(old), kOne, [&](std::int64_t value) { return integer(value); });
}

// A tensor with many elements would be slow for a good reason, so only empty ones get huge sizes.
std::vector<std::int64_t> Mutator::sizes(std::vector<std::int64_t> old) {
  std::vector<std::int64_t> changed = edited(std::move(old), kOne, [&](std::int64_t size) {
    return one_of<std::int64_t>({0, 0, 1, 2, std::min<std::int64_t>(size, 16) + 1});
  });
  if (std::ssize(changed) > kMaxDims) changed.resize(kMaxDims);
  const auto count_zeros = [&] { return std::ranges::count(changed, 0); };
  if (count_zeros() > 0 && below(2) == 0) {
    std::int64_t& size = changed[below(changed.size())];
    if (size != 0 || count_zeros() > 1) size = one_of({kOne << 31, kOne << 40, kOne << 58});
  }
  return changed;
}

Tensor Mutator::tensor(const Tensor& old) {
  std::vector<std::int64_t> shape = old.defined() ? old.sizes().to_vector() : by_name::Ints{3};
  DType dtype = old.defined() ? old.dtype() : DType::kFloat32;
  const std::size_t kind = below(8);
  if (kind == 0) {
    const std::vector<DType> all = kAllDTypes.to_vector();
    dtype = all[below(all.size())];
  } else if (kind > 2) {
    shape = sizes(shape);
  }
  if (std::ranges::count(shape, 0) > 0) return empty(shape, {.dtype = dtype});

  constexpr double kMostElements = 1 << 14;
  double count = 1;
  for (const std::int64_t size : shape) count *= static_cast<double>(size);
  if (count > kMostElements) return old;
  if (kind == 1) return expand(uniform({}, 0, 2).make(dtype, random_()), shape);
  const Input plain = uniform(shape, 0, 2);
  const auto spoilt = [&](Real element) {
    if (below(3) > 0) return element;
    return is_floating_point(dtype) ? Real{real()} : static_cast<Real>(integer(0));
  };
  return (kind == 2 ? plain.mapped(spoilt) : plain).make(dtype, random_());
}

Subscript Mutator::subscript() {
  switch (below(7)) {
    case 0:
      return integer(0);
    case 1:
      return Slice{.start = integer(0), .stop = integer(4), .step = integer(1)};
    case 2:
      return kNewAxis;
    case 3:
      return kEllipsis;
    case 4:
      return below(2) == 0;
    case 5:
      return {tensor(mask({3}).make())};
    default:
      return {tensor(indices({3}, 2).make())};
  }
}

std::string Mutator::text(std::string old) {
  return old.replace(below(old.size() + 1), below(3),
                     one_of({"", "...", ",", "->", "i", "jj", "Z", ".", " ", "\xff"}));
}

Value Mutator::value(const by_name::Parameter& parameter, const Value& old) {
  if (parameter.optional && below(6) == 0) return {};
  if (!parameter.choices.empty() && (parameter.type == Type::kString || below(3) == 0)) {
    return std::string(parameter.choices[below(parameter.choices.size())]);
  }
  switch (parameter.type) {
    case Type::kTensorOrScalar:
      if (below(3) == 0) return number();
      [[fallthrough]];
    case Type::kTensor:
      return tensor(content_or(old, Tensor()));
    case Type::kTensorList:
      return edited(content_or(old, by_name::Tensors()), uniform({3}).make(),
                    [&](const Tensor& member) { return tensor(member); });
    case Type::kSubscriptList:
      return edited(content_or(old, by_name::Subscripts()), Subscript(Slice()),
                    [&](const Subscript& /*member*/) { return subscript(); });
    case Type::kInt:
      return integer(content_or(old, Scalar(0)).to<std::int64_t>());
    case Type::kFloat:
      return real();
    case Type::kBool:
      return below(2) == 0;
    case Type::kScalar:
      return number();
    case Type::kIntList:
      return integers(content_or(old, by_name::Ints()));
    case Type::kFloatList:
      return edited(content_or(old, by_name::Floats()), 1.0,
                    [&](double /*old*/) { return real(); });
    case Type::kString:
      return text(content_or(old, std::string()));
    case Type::kDevice:
      return one_of({"cpu", "cuda", "cuda:99"});
    case Type::kGenerator:
      return Generator(random_());
  }
  return old;
}

void Mutator::spoil(by_name::BoundCall& call) {
  if (call.arguments.empty()) return;
  const std::size_t at = below(call.arguments.size());
  call.arguments[at] = value(call.entry->parameters[at], call.arguments[at]);
}

}  // namespace tessera::harness
