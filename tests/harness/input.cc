#include "tessera/tests/harness/input.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "tessera/core/internal/check.h"

namespace tessera::harness {

struct Input::Description {
  std::function<Array(DType dtype, std::uint64_t seed)> elements;  // not yet rounded
  std::optional<DType> dtype = std::nullopt;
  bool is_constant = false;
};

namespace {

// Number `place` of stream `seed`, in [0, 1), by the mixing function of SplitMix64.
Real random_fraction(std::uint64_t seed, std::uint64_t place) {
  std::uint64_t bits = ((seed << 40U) + place + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return static_cast<Real>(bits ^ (bits >> 31U)) * 0x1p-64L;
}

// The nearest value in the range of an integer dtype, or of bool.
Real saturate(DType dtype, Real value) {
  if (is_floating_point(dtype)) return value;
  if (std::isnan(value)) return 0;
  return internal::visit_dtype(dtype, [&]<typename T>(T) {
    using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, bool>>;
    return std::clamp<Real>(value, Limits::min(), Limits::max());
  });
}

Input from_array(Array array) {
  return Input({.elements = [array = std::move(array)](DType, std::uint64_t) { return array; }});
}

}  // namespace

Input::Input(Description description)
    : description_(std::make_shared<Description>(std::move(description))) {}
Input::Input(const Input& other) = default;
Input& Input::operator=(const Input& other) = default;
Input::~Input() = default;

Input Input::as(DType dtype) const {
  Description changed = *description_;
  changed.dtype = dtype;
  return Input(std::move(changed));
}

Input Input::constant() const {
  Description changed = *description_;
  changed.is_constant = true;
  return Input(std::move(changed));
}

Input Input::mapped(const std::function<Real(Real)>& f) const {
  Description changed = *description_;
  changed.elements = [f, elements = changed.elements](DType dtype, std::uint64_t seed) {
    return map(elements(dtype, seed), dtype, f);
  };
  return Input(std::move(changed));
}

Tensor Input::make(DType dtype, std::uint64_t seed) const {
  dtype = description_->dtype.value_or(dtype);
  const Array elements = description_->elements(dtype, seed);
  return map(elements, dtype, [&](Real value) { return saturate(dtype, value); }).to_tensor();
}

bool Input::has_fixed_dtype() const { return description_->dtype.has_value(); }
bool Input::is_constant() const { return description_->is_constant; }

Input uniform(IntList sizes, double low, double high) {
  return Input({.elements = [=, shape = sizes.to_vector()](DType dtype, std::uint64_t seed) {
    const bool whole = !is_floating_point(dtype);
    const Real first = whole ? saturate(dtype, std::ceil(low)) : low;
    const Real end = whole ? std::max(first, saturate(dtype, std::floor(high))) + 1 : high;
    Array array(shape, dtype);
    for (std::int64_t i = 0; i < array.numel(); ++i) {
      const Real step = (end - first) * random_fraction(seed, i);
      array[i] = first + (whole ? std::floor(step) : step);
    }
    return array;
  }});
}

Input indices(IntList sizes, std::int64_t count) {
  return uniform(sizes, 0, static_cast<double>(count - 1)).as(DType::kInt64);
}

Input mask(IntList sizes) { return uniform(sizes, 0, 1).as(DType::kBool); }

Input literal(const internal::Literal& elements) { return from_array(to_array(elements)); }

Input computed(IntList sizes, absl::FunctionRef<Real(IntList index)> element) {
  return from_array(generate(sizes, DType::kFloat64, element));
}

Array to_array(const internal::Literal& elements) {
  Ints sizes;
  for (const internal::Literal* level = &elements; level->is_list; level = level->items.data()) {
    sizes.push_back(std::ssize(level->items));
    if (level->items.empty()) break;
  }
  return generate(sizes, DType::kFloat64, [&](IntList index) {
    const internal::Literal* level = &elements;
    for (std::size_t d = 0; d < index.size(); ++d) {
      internal::check(std::ssize(level->items) == sizes[d], "literal: rows differ in length");
      level = &level->items[index[d]];
    }
    return Array(level->number)[0];
  });
}

}  // namespace tessera::harness
