// The textbook normalisation and its gradients, in long double.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "tessera/tests/harness/array.h"

namespace tessera::harness {

// Which statistics and which parameters an element gets, by its place in row-major order.
struct Membership {
  static Membership of_batch(IntList sizes);
  static Membership of_groups(IntList sizes, std::int64_t groups);
  static Membership of_layer(IntList sizes, std::int64_t dims);

  std::int64_t sets;
  Ints parameter_sizes;
  std::function<std::int64_t(std::int64_t place)> set;
  std::function<std::int64_t(std::int64_t place)> parameter;
};

struct Moments {
  Array mean;
  Array variance;  // biased
};

struct PlainGradients {
  Array input;
  Array weight;
  Array bias;
};

struct PlainNorm {
  Moments moments() const;
  Array output() const;
  PlainGradients gradients(const Array& grad) const;

  Array input;
  Membership members;
  double eps = 1e-5;
  bool centres = true;
  std::optional<Array> weight = std::nullopt;
  std::optional<Array> bias = std::nullopt;
  std::optional<Moments> given = std::nullopt;
};

Array plain_normalize(const Array& input, double p, IntList dims, double eps);

}  // namespace tessera::harness
