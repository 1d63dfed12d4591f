#include "tessera/tests/ops/softmax/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tessera/tests/harness/lines.h"

namespace tessera::harness {
namespace {

using Line = Ints;

void for_each_line(const Array& x, std::int64_t dim,
                   absl::FunctionRef<void(std::int64_t index, const Line& line)> visit) {
  std::int64_t index = 0;
  for (const Line& line : lines_of(x, dim)) visit(index++, line);
}

std::int64_t class_dim(const Array& x) { return x.dim() > 1 ? 1 : 0; }

// What each log-probability is multiplied by in the loss.
Array coefficients(const PlainLoss& loss, const Array& x, Real& divisor) {
  Array result(x.sizes(), x.dtype());
  const bool soft = is_floating_point(loss.target.dtype());
  Real total = 0;
  for_each_line(x, class_dim(x), [&](std::int64_t sample, const Line& line) {
    if (!soft && loss.target[sample] == loss.ignore_index) return;
    total +=
        soft || !loss.weight ? 1 : (*loss.weight)[static_cast<std::int64_t>(loss.target[sample])];
    for (std::int64_t c = 0; c < std::ssize(line); ++c) {
      const Real p = soft ? loss.target[line[c]] : static_cast<Real>(loss.target[sample] == c);
      result[line[c]] = -(loss.weight ? (*loss.weight)[c] : 1) *
                        ((1 - loss.smoothing) * p + loss.smoothing / std::ssize(line));
    }
  });
  divisor = loss.reduction == Reduction::kMean ? total : 1;
  return result;
}

}  // namespace

Array plain_log_softmax(const Array& x, std::int64_t dim) {
  Array result = x;
  for_each_line(x, dim, [&](std::int64_t, const Line& line) {
    Real largest = -kInf;
    for (const std::int64_t at : line) largest = std::max(largest, x[at]);
    Real total = 0;
    for (const std::int64_t at : line) total += std::exp(x[at] - largest);
    const Real log_total = std::log(total);
    for (const std::int64_t at : line) result[at] = x[at] - largest - log_total;
  });
  return result;
}

Array plain_softmax(const Array& x, std::int64_t dim) {
  return map(plain_log_softmax(x, dim), x.dtype(), [](Real y) { return std::exp(y); });
}

Array plain_softmax_backward(const Array& grad, const Array& y, std::int64_t dim) {
  Array result = y;
  for_each_line(y, dim, [&](std::int64_t, const Line& line) {
    Real mean = 0;
    for (const std::int64_t at : line) mean += y[at] * grad[at];
    for (const std::int64_t at : line) result[at] = y[at] * (grad[at] - mean);
  });
  return result;
}

Array plain_log_softmax_backward(const Array& grad, const Array& y, std::int64_t dim) {
  Array result = y;
  for_each_line(y, dim, [&](std::int64_t, const Line& line) {
    Real total = 0;
    for (const std::int64_t at : line) total += grad[at];
    for (const std::int64_t at : line) result[at] = grad[at] - std::exp(y[at]) * total;
  });
  return result;
}

Array PlainLoss::of(const Array& log_probabilities) const {
  const Array& x = log_probabilities;
  Real divisor = 1;
  const Array factors = coefficients(*this, x, divisor);
  Ints sizes = x.sizes();
  sizes.erase(sizes.begin() + class_dim(x));
  const DType dtype =
      promote_types(promote_types(x.dtype(), target.dtype()), weight ? weight->dtype() : x.dtype());
  Array terms(sizes, dtype);
  for_each_line(x, class_dim(x), [&](std::int64_t sample, const Line& line) {
    for (const std::int64_t at : line) terms[sample] += factors[at] == 0 ? 0 : factors[at] * x[at];
  });
  if (reduction == Reduction::kNone) return terms;
  Array result(Ints{}, dtype);
  result[0] = std::accumulate(terms.begin(), terms.end(), Real{0}) / divisor;
  return result;
}

Array PlainLoss::gradient(const Array& grad, const Array& log_probabilities) const {
  Real divisor = 1;
  Array result = coefficients(*this, log_probabilities, divisor);
  for_each_line(result, class_dim(result), [&](std::int64_t sample, const Line& line) {
    const Real factor = grad[reduction == Reduction::kNone ? sample : 0] / divisor;
    for (const std::int64_t at : line) result[at] = result[at] == 0 ? 0 : result[at] * factor;
  });
  return result;
}

}  // namespace tessera::harness
