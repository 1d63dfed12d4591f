#include "tessera/tests/ops/normalization/plain_norm.h"

#include <algorithm>
#include <cmath>

namespace tessera::harness {
namespace {

std::int64_t product_of(IntList sizes) {
  std::int64_t product = 1;
  for (const std::int64_t size : sizes) product *= size;
  return product;
}

// The mean over each set.
Array means(const PlainNorm& norm, absl::FunctionRef<Real(std::int64_t place)> term) {
  Array sums({norm.members.sets}, norm.input.dtype());
  for (std::int64_t i = 0; i < norm.input.numel(); ++i) sums[norm.members.set(i)] += term(i);
  const Real size = static_cast<Real>(norm.input.numel()) / norm.members.sets;
  return map(sums, sums.dtype(), [&](Real sum) { return sum / size; });
}

Array standardized(const PlainNorm& norm, const Moments& moments) {
  Array z = norm.input;
  for (std::int64_t i = 0; i < z.numel(); ++i) {
    const std::int64_t set = norm.members.set(i);
    z[i] = (z[i] - moments.mean[set]) / std::sqrt(moments.variance[set] + norm.eps);
  }
  return z;
}

}  // namespace

Membership Membership::of_batch(IntList sizes) {
  const std::int64_t channels = sizes[1];
  const std::int64_t positions = product_of(sizes.drop_first(2));
  const auto channel = [=](std::int64_t place) { return place / positions % channels; };
  return {channels, {channels}, channel, channel};
}

Membership Membership::of_groups(IntList sizes, std::int64_t groups) {
  const std::int64_t size = product_of(sizes.drop_first(1)) / groups;
  return {sizes[0] * groups,
          {sizes[1]},
          [=](std::int64_t place) { return place / size; },
          of_batch(sizes).parameter};
}

Membership Membership::of_layer(IntList sizes, std::int64_t dims) {
  const std::int64_t size = product_of(sizes.last(dims));
  return {product_of(sizes.first(sizes.size() - dims)), sizes.last(dims).to_vector(),
          [=](std::int64_t place) { return place / size; },
          [=](std::int64_t place) { return place % size; }};
}

Moments PlainNorm::moments() const {
  if (given) return *given;
  const Array mean = means(*this, [&](std::int64_t i) { return centres ? input[i] : 0; });
  return {mean, means(*this, [&](std::int64_t i) {
            const Real deviation = input[i] - mean[members.set(i)];
            return deviation * deviation;
          })};
}

Array PlainNorm::output() const {
  Array y = standardized(*this, moments());
  for (std::int64_t i = 0; i < y.numel(); ++i) {
    if (weight) y[i] *= (*weight)[members.parameter(i)];
    if (bias) y[i] += (*bias)[members.parameter(i)];
  }
  return y;
}

PlainGradients PlainNorm::gradients(const Array& grad) const {
  const Moments statistics = moments();
  const Array z = standardized(*this, statistics);
  const auto grad_of_z = [&](std::int64_t i) {
    return grad[i] * (weight ? (*weight)[members.parameter(i)] : 1);
  };
  const Array mean_grad = means(*this, grad_of_z);
  const Array mean_product = means(*this, [&](std::int64_t i) { return grad_of_z(i) * z[i]; });
  const Array zeros(members.parameter_sizes, input.dtype());
  PlainGradients result = {input, zeros, zeros};
  for (std::int64_t i = 0; i < z.numel(); ++i) {
    const std::int64_t set = members.set(i);
    const Real through_statistics = (centres ? mean_grad[set] : 0) + z[i] * mean_product[set];
    result.input[i] = (grad_of_z(i) - (given ? 0 : through_statistics)) /
                      std::sqrt(statistics.variance[set] + eps);
    result.weight[members.parameter(i)] += grad[i] * z[i];
    result.bias[members.parameter(i)] += grad[i];
  }
  return result;
}

Array plain_normalize(const Array& input, double p, IntList dims, double eps) {
  Ints kept = dims.empty() ? Ints(input.dim(), 1) : input.sizes();
  for (const std::int64_t dim : dims) {
    if (input.dim() > 0) kept[input.wrap(dim)] = 1;
  }
  Array norms = generate(kept, input.dtype(), [&](IntList) { return p == -kInf ? kInf : 0; });
  Ints at(input.dim());
  for_each_index(input.sizes(), [&](IntList index) {
    for (std::int64_t d = 0; d < input.dim(); ++d) at[d] = index[d] % kept[d];
    const Real size = std::abs(input.at(index));
    Real& norm = norms.at(at);
    if (std::isinf(p)) {
      norm = p > 0 ? std::max(norm, size) : std::min(norm, size);
    } else if (p == 0) {
      norm += size == 0 ? 0 : 1;
    } else {
      norm += p == 2 ? size * size : std::pow(size, Real{p});
    }
  });
  if (p != 0 && !std::isinf(p)) {
    norms = map(norms, norms.dtype(), [&](Real sum) { return std::pow(sum, 1 / Real{p}); });
  }
  return map(input, norms, input.dtype(),
             [&](Real x, Real norm) { return x / std::max<Real>(norm, eps); });
}

}  // namespace tessera::harness
