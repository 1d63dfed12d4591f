#include "tessera/jit/onnx/internal/formula.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace tessera::internal::onnx {
namespace {

using Kind = Formula::Kind;
using Formulas = std::vector<Formula>;

// Numbers beyond this are no sizes, and the search would overflow.
constexpr double kLargest = 0x1p48;

// A formula with a larger product is ruled out. This leaves room to add two and a few numbers.
constexpr double kLargestProduct = 0x1p61;

// How many of the likeliest sizes go into pairs, and into longer products.
constexpr std::size_t kPairedSizes = 32;
constexpr std::size_t kMultipliedSizes = 8;
constexpr std::size_t kMaxFactors = 4;

constexpr std::int64_t kMaxDivisor = 64;

// The program may have computed in float32.
constexpr double kRealTolerance = 0x1p-21;

std::int64_t modulo(std::int64_t a, std::int64_t q) { return (a % q + q) % q; }
std::int64_t floor_div(std::int64_t a, std::int64_t q) { return (a - modulo(a, q)) / q; }

// Nothing if it is too large.
std::optional<std::int64_t> multiply_add(std::int64_t a, std::int64_t x, std::int64_t b) {
  if (std::abs(static_cast<double>(a) * static_cast<double>(x)) > kLargestProduct)
    return std::nullopt;
  return a * x + b;
}

std::optional<std::int64_t> whole_value(const Formula& f, std::int64_t x) {
  const std::optional<std::int64_t> affine = multiply_add(f.a, x, f.b);
  if (!affine) return std::nullopt;
  const std::int64_t line = *affine;
  switch (f.kind) {
    case Kind::kAtMost:
      return std::min(line, f.c);
    case Kind::kAtLeast:
      return std::max(line, f.c);
    case Kind::kRemainder:
      return modulo(line, f.q) + f.c;
    case Kind::kQuotient:
      return multiply_add(floor_div(line, f.q), f.k, f.c);
    default:
      return line;
  }
}

bool gives(const Formula& f, std::int64_t x, double y) {
  if (f.kind != Kind::kReal) return whole_value(f, x) == static_cast<std::int64_t>(y);
  const double value =
      static_cast<double>(f.k) * std::pow(f.slope * static_cast<double>(x) + f.intercept, f.power);
  return std::abs(value - y) <= kRealTolerance * std::abs(y);
}

// The numbers y against one choice of x, in the traces that the search sees.
struct Points {
  Points(const Ints& all_x, const std::vector<double>& all_y, std::size_t count)
      : x(all_x.begin(), all_x.begin() + count),
        y(all_y),
        low(std::ranges::min_element(x) - x.begin()),
        high(std::ranges::max_element(x) - x.begin()) {}

  std::int64_t whole(std::size_t i) const { return static_cast<std::int64_t>(y[i]); }
  std::int64_t run() const { return x[high] - x[low]; }
  std::int64_t rise() const { return whole(high) - whole(low); }

  bool fit(const Formula& formula) const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!gives(formula, x[i], y[i])) return false;
    }
    return true;
  }

  // The step that all of a sequence's differences are multiples of.
  template <typename Element>
  std::int64_t spacing(const Element& element) const {
    std::int64_t step = 0;
    for (std::size_t i = 1; i < x.size(); ++i) step = std::gcd(step, element(i) - element(0));
    return step;
  }

  Ints x;
  const std::vector<double>& y;
  std::size_t low;
  std::size_t high;
};

// Each of these completes `f`, which has its x, or returns false.
using Fit = bool (*)(Formula& f, const Points& points);

bool fit_identity(Formula& f, const Points& points) { return points.fit(f); }

bool fit_affine(Formula& f, const Points& points) {
  f.a = points.rise() / points.run();
  const std::optional<std::int64_t> b = multiply_add(-f.a, points.x[0], points.whole(0));
  if (!b) return false;
  f.b = *b;
  return f.a != 0 && points.fit(f);
}

bool fit_clamp(Formula& f, const Points& points) {
  f.a = points.rise() > 0 ? 1 : -1;
  const std::size_t least = f.a > 0 ? points.low : points.high;
  const std::size_t most = f.a > 0 ? points.high : points.low;
  for (const Kind kind : {Kind::kAtMost, Kind::kAtLeast}) {
    const std::size_t sloped = kind == Kind::kAtMost ? least : most;
    f.kind = kind;
    f.b = points.whole(sloped) - f.a * points.x[sloped];
    f.c = points.whole(kind == Kind::kAtMost ? most : least);
    // Any one jump would pass for a slope of one step.
    const auto is_between = [&](double y) { return y > points.y[least] && y < points.y[most]; };
    const bool has_slope =
        f.b == 0 || std::any_of(points.y.begin(), points.y.begin() + points.x.size(), is_between);
    if (points.rise() != 0 && has_slope && points.fit(f)) return true;
  }
  return false;
}

bool fit_remainder(Formula& f, const Points& points) {
  f.kind = Kind::kRemainder;
  for (f.q = 2; f.q <= kMaxDivisor; ++f.q) {
    for (const std::int64_t a : {1, -1}) {
      for (const std::int64_t c : {0, 1}) {
        f.a = a;
        f.c = c;
        f.b = modulo(points.whole(0) - c - a * points.x[0], f.q);
        if (points.fit(f)) return true;
      }
    }
  }
  return false;
}

// Adds `f` with each b that fits.
void add_offsets(Formula f, const Points& points, Formulas& fitting) {
  std::int64_t least = std::numeric_limits<std::int64_t>::min();
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  for (std::size_t i = 0; i < points.x.size() && least <= most; ++i) {
    const std::optional<std::int64_t> start =
        multiply_add(-f.a, points.x[i], (points.whole(i) - f.c) / f.k * f.q);
    if (!start) return;
    least = std::max(least, *start);
    most = std::min(most, *start + f.q - 1);
  }
  for (f.b = least; f.b <= most; ++f.b) fitting.push_back(f);
}

// Programs round down or up, and seldom in between. The formulas that are left must agree well
// beyond the traced sizes, or those do not settle the matter.
bool choose_quotient(Formula& f, Formulas fitting, const Points& points) {
  const auto is_odd = [](const Formula& g) {
    return modulo(g.b, g.q) != 0 && modulo(g.b + 1, g.q) != 0;
  };
  if (!std::ranges::all_of(fitting, is_odd)) std::erase_if(fitting, is_odd);
  const std::int64_t step = points.spacing([&](std::size_t i) { return points.x[i]; });
  for (const Formula& rival : fitting) {
    for (std::int64_t i = 0; i < 4 * kMaxDivisor; ++i) {
      const std::int64_t x = points.x[points.low] + i * step;
      if (whole_value(rival, x) != whole_value(fitting[0], x)) return false;
    }
  }
  f = fitting[0];
  return true;
}

bool fit_quotient(Formula& f, const Points& points) {
  f.kind = Kind::kQuotient;
  const std::int64_t spacing = points.spacing([&](std::size_t i) { return points.whole(i); });
  if (spacing == 0 || points.rise() == 0) return false;
  f.k = spacing;
  f.c = modulo(points.whole(0), spacing);

  Formulas fitting;
  f.a = points.rise() > 0 ? 1 : -1;
  for (f.q = 2; f.q <= kMaxDivisor; ++f.q) add_offsets(f, points, fitting);
  if (!fitting.empty()) return choose_quotient(f, fitting, points);

  for (const std::int64_t q : {2, 3, 4, 5, 6, 7, 8, 10, 16, 20, 100}) {
    f.q = q;
    const std::int64_t nearest = floor_div(points.rise() / f.k * q, points.run());
    const std::int64_t doubt = q / points.run() + 1;
    for (f.a = nearest - doubt; f.a <= nearest + doubt; ++f.a) {
      if (std::gcd(f.a, q) == 1) add_offsets(f, points, fitting);
    }
    if (!fitting.empty()) return choose_quotient(f, fitting, points);
  }
  return false;
}

bool fit_real(Formula& f, const Points& points) {
  f.kind = Kind::kReal;
  for (const double power : {1.0, -1.0, 0.5, -0.5}) {
    f.power = power;
    f.k = std::abs(power) < 1 && points.y[points.high] < 0 ? -1 : 1;
    const auto line = [&](std::size_t i) {
      return std::pow(static_cast<double>(f.k) * points.y[i], 1 / power);
    };
    const auto far = static_cast<double>(points.x[points.high]);
    const double slope = (line(points.high) - line(points.low)) / static_cast<double>(points.run());
    const double shift = line(points.high) / slope - far;
    // The shift is mostly a whole number, which rounding errors must not move.
    for (const double chosen : {std::round(shift), shift}) {
      f.slope = line(points.high) / (far + chosen);
      f.intercept = f.slope * chosen;
      if (points.fit(f)) return true;
    }
  }
  return false;
}

void add_products(Formulas& bases, const Formula& start, std::size_t count, std::size_t factors) {
  if (start.factors.size() == factors) return bases.push_back(start);
  for (std::size_t i = start.factors.empty() ? 0 : start.factors.back(); i < count; ++i) {
    Formula longer = start;
    longer.factors.push_back(i);
    add_products(bases, longer, count, factors);
  }
}

// The choices of x that are made of so many sizes.
Formulas bases_of(std::size_t terms, std::size_t sizes) {
  const std::size_t count =
      terms == 1 ? sizes : std::min(sizes, terms == 2 ? kPairedSizes : kMultipliedSizes);
  Formulas bases;
  add_products(bases, {}, count, terms);
  for (std::size_t i = 0; terms == 2 && i < count; ++i) {
    for (std::size_t j = i + 1; j < count; ++j) {
      for (const std::int64_t sign : {1, -1}) {
        bases.push_back({.factors = {i}, .added = j, .sign = sign});
      }
    }
  }
  return bases;
}

// Nothing if it is too large.
std::optional<Ints> values_of_x(const Formula& f, const std::vector<Ints>& sizes) {
  Ints values;
  for (std::size_t run = 0; run < sizes[0].size(); ++run) {
    double x = 1;
    for (const std::size_t factor : f.factors) x *= static_cast<double>(sizes[factor][run]);
    const double added = static_cast<double>(f.sign) * static_cast<double>(sizes[f.added][run]);
    if (std::max(std::abs(x), std::abs(added)) > kLargest) return std::nullopt;
    values.push_back(static_cast<std::int64_t>(x + added));
  }
  return values;
}

}  // namespace

bool is_same_number(Scalar a, Scalar b) {
  if (a.dtype() != b.dtype()) return false;
  return a.is_floating_point() ? std::bit_cast<std::uint64_t>(a.to<double>()) ==
                                     std::bit_cast<std::uint64_t>(b.to<double>())
                               : a == b;
}

std::optional<Formula> find_formula(const std::vector<Ints>& sizes,
                                    const std::vector<Scalar>& numbers, std::size_t fitted) {
  std::vector<double> y;
  y.reserve(numbers.size());
  for (const Scalar number : numbers) y.push_back(number.to<double>());
  const bool is_whole =
      std::ranges::all_of(y, [](double v) { return v == std::trunc(v) && std::abs(v) < kLargest; });

  struct Family {
    Fit fit;
    std::size_t max_terms;
    bool applies;
  };
  const Family families[] = {{fit_identity, 2, is_whole},
                             {fit_affine, kMaxFactors, is_whole},
                             {fit_real, kMaxFactors, numbers[0].is_floating_point()},
                             {fit_clamp, 2, is_whole},
                             {fit_quotient, 2, is_whole},
                             {fit_remainder, 1, is_whole}};
  for (const auto& [fit, max_terms, applies] : families) {
    for (std::size_t terms = 1; applies && terms <= max_terms; ++terms) {
      for (Formula formula : bases_of(terms, sizes.size())) {
        const std::optional<Ints> x = values_of_x(formula, sizes);
        if (!x) continue;
        const Points points(*x, y, fitted);
        if (points.run() == 0 || !fit(formula, points)) continue;
        return Points(*x, y, y.size()).fit(formula) ? std::optional(formula) : std::nullopt;
      }
    }
  }
  return std::nullopt;
}

}  // namespace tessera::internal::onnx
