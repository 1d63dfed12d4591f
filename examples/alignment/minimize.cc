#include "tessera/examples/alignment/minimize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>

namespace alignment {
namespace {

constexpr std::size_t kCount = Parameters().size();
constexpr int kMaxEvaluations = 16;

using Matrix = std::array<Parameters, kCount>;

double dot(const Parameters& a, const Parameters& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Parameters times(const Matrix& matrix, const Parameters& vector) {
  Parameters product;
  std::ranges::transform(matrix, product.begin(),
                         [&](const auto& row) { return dot(row, vector); });
  return product;
}

// a + factor * b.
Parameters plus(Parameters a, double factor, const Parameters& b) {
  for (std::size_t i = 0; i < kCount; ++i) a[i] += factor * b[i];
  return a;
}

// Makes `inverse_hessian` agree with a `step` that changed the gradient by `change`.
void learn_curvature(Matrix& inverse_hessian, const Parameters& step, const Parameters& change) {
  const double curvature = dot(step, change);
  if (curvature <= 0) return;
  const Parameters expected = times(inverse_hessian, change);
  const double gain = 1 + dot(change, expected) / curvature;
  for (std::size_t i = 0; i < kCount; ++i) {
    Parameters& row = inverse_hessian[i];
    row = plus(row, (gain * step[i] - expected[i]) / curvature, step);
    row = plus(row, -step[i] / curvature, expected);
  }
}

}  // namespace

Parameters minimize(const std::function<Evaluation(const Parameters&)>& evaluate,
                    double tolerance) {
  Matrix inverse_hessian = {};
  for (std::size_t i = 0; i < kCount; ++i) inverse_hessian[i][i] = 1;

  Parameters position = {};
  Evaluation here = evaluate(position);
  double longest_step = 1;
  for (int evaluations = 1; evaluations < kMaxEvaluations; ++evaluations) {
    const Parameters uphill = times(inverse_hessian, here.gradient);
    const double wanted = std::sqrt(dot(uphill, uphill));
    const double length = std::min(wanted, longest_step);
    if (length < tolerance) break;

    const Parameters step = plus({}, -length / wanted, uphill);
    const Evaluation there = evaluate(plus(position, 1, step));
    learn_curvature(inverse_hessian, step, plus(there.gradient, -1, here.gradient));
    if (there.loss < here.loss) {
      position = plus(position, 1, step);
      here = there;
      longest_step = std::min(2 * longest_step, 1.0);
    } else {
      longest_step = length / 2;
    }
  }
  return position;
}

}  // namespace alignment
