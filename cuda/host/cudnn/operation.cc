#include "tessera/cuda/host/cudnn/operation.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include "tessera/core/float16.h"

namespace cuda_stand_in::cudnn {
namespace {

using Index = std::int64_t;
using Arrays = std::array<std::vector<double>, 3>;  // x, w and y, contiguous

template <typename F>
auto visit_type(cudnnDataType_t type, const F& f) {
  if (type == CUDNN_DATA_HALF) return f(tessera::Float16{});
  if (type == CUDNN_DATA_BFLOAT16) return f(tessera::BFloat16{});
  return type == CUDNN_DATA_DOUBLE ? f(double{}) : f(float{});
}

// Calls `visit(element, its place in a contiguous array)`.
template <typename Visit>
void for_each_element(const Operand& operand, void* data, const Visit& visit) {
  const auto& sizes = operand.sizes;
  const auto& strides = operand.strides;
  visit_type(operand.type, [&]<typename T>(T) {
    for (Index row = 0; row < operand.numel() / sizes[4]; ++row) {
      const Index slice = row / sizes[3];
      const Index plane = slice / sizes[2];
      T* const first = static_cast<T*>(data) + plane / sizes[1] * strides[0] +
                       plane % sizes[1] * strides[1] + slice % sizes[2] * strides[2] +
                       row % sizes[3] * strides[3];
      for (Index i = 0; i < sizes[4]; ++i) visit(first[i * strides[4]], row * sizes[4] + i);
    }
  });
}

// The places of y at which one tap falls inside x, along one axis.
struct Reach {
  Index begin = 0;
  Index end = 0;
  Index offset = 0;  // the place in x for place 0
};

Reach reach_of(const Operation& op, int axis, Index tap) {
  const Index taps = op.operands[kW].sizes[2 + axis];
  Reach reach = {
      .end = op.operands[kY].sizes[2 + axis],
      .offset = (op.flips ? taps - 1 - tap : tap) * op.dilation[axis] - op.padding[axis]};
  const auto place = [&](Index i) { return i * op.stride[axis] + reach.offset; };
  while (reach.begin < reach.end && place(reach.begin) < 0) ++reach.begin;
  while (reach.begin < reach.end && place(reach.end - 1) >= op.operands[kX].sizes[2 + axis]) {
    --reach.end;
  }
  return reach;
}

// All the products of one weight, for one plane of x and one of y.
void multiply_plane(const Operation& op, const std::array<Reach, 3>& reach, double* x, double& w,
                    double* y) {
  const auto& x_sizes = op.operands[kX].sizes;
  const auto& y_sizes = op.operands[kY].sizes;
  const auto [begin, end, offset] = reach[2];
  const Index step = op.stride[2];
  const double factor = w;
  double total = 0;
  for (Index d = reach[0].begin; d < reach[0].end; ++d) {
    for (Index h = reach[1].begin; h < reach[1].end; ++h) {
      const Index slice = d * op.stride[0] + reach[0].offset;
      double* const xs = x + (slice * x_sizes[3] + h * op.stride[1] + reach[1].offset) * x_sizes[4];
      double* const ys = y + (d * y_sizes[3] + h) * y_sizes[4];
      if (op.result == kY) {
        for (Index i = begin; i < end; ++i) ys[i] += factor * xs[i * step + offset];
      } else if (op.result == kX) {
        for (Index i = begin; i < end; ++i) xs[i * step + offset] += factor * ys[i];
      } else {
        for (Index i = begin; i < end; ++i) total += xs[i * step + offset] * ys[i];
      }
    }
  }
  if (op.result == kW) w += total;
}

void multiply(const Operation& op, Arrays& arrays) {
  const auto& [rows, channels, depth, height, width] = op.operands[kW].sizes;
  const Index batch = op.operands[kX].sizes[0];
  const Index x_channels = op.operands[kX].sizes[1];
  const Index x_plane = op.operands[kX].numel() / (batch * x_channels);
  const Index y_plane = op.operands[kY].numel() / (batch * rows);
  const Index taps = depth * height * width;
  const Index group_rows = rows / op.groups();
  for (Index tap = 0; tap < taps; ++tap) {
    const std::array reach = {reach_of(op, 0, tap / (height * width)),
                              reach_of(op, 1, tap / width % height), reach_of(op, 2, tap % width)};
    for (Index plane = 0; plane < batch * rows; ++plane) {
      const Index row = plane % rows;
      const Index first_x = plane / rows * x_channels + row / group_rows * channels;
      for (Index c = 0; c < channels; ++c) {
        multiply_plane(op, reach, &arrays[kX][(first_x + c) * x_plane],
                       arrays[kW][(row * channels + c) * taps + tap], &arrays[kY][plane * y_plane]);
      }
    }
  }
}

double keep_digits(double value, int digits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, digits)), exponent - digits);
}

template <typename T>
double widen(T element) {
  return static_cast<std::conditional_t<std::is_same_v<T, double>, double, float>>(element);
}

template <typename T>
T narrow(double value, bool rounds_away) {
  if constexpr (std::is_same_v<T, double>) {
    return value;
  } else {
    const auto nearest = static_cast<float>(value);
    if (!rounds_away || !std::is_same_v<T, float> || nearest == value) return T(nearest);
    return T(std::nextafter(nearest, value > nearest ? HUGE_VALF : -HUGE_VALF));
  }
}

}  // namespace

std::int64_t Operand::numel() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3] * sizes[4]; }

std::size_t Operand::bytes() const {
  Index elements = 1;
  for (std::size_t d = 0; d < sizes.size(); ++d) elements += (sizes[d] - 1) * strides[d];
  return elements * visit_type(type, [](auto element) { return sizeof(element); });
}

void compute(const Operation& operation, const std::array<void*, 3>& data, Inaccuracy inaccuracy) {
  const bool rounds_inputs = inaccuracy.input_digits > 0 && operation.type() == CUDNN_DATA_FLOAT;
  Arrays arrays;
  for (const int k : {kX, kW, kY}) {
    arrays[k].resize(operation.operands[k].numel());
    if (k == operation.result) continue;
    for_each_element(operation.operands[k], data[k], [&](auto element, Index i) {
      const double value = widen(element);
      arrays[k][i] = rounds_inputs ? keep_digits(value, inaccuracy.input_digits) : value;
    });
  }
  multiply(operation, arrays);

  std::vector<double>& sums = arrays[operation.result];
  if (inaccuracy.leak != 0) {
    const double error = inaccuracy.leak * std::ranges::max(sums);
    for (double& sum : sums) sum += error;
  }
  for_each_element(operation.operands[operation.result], data[operation.result],
                   [&]<typename T>(T& element, Index i) {
                     const double kept = operation.beta == 0 ? 0 : operation.beta * widen(element);
                     const double sum =
                         inaccuracy.rounds_early ? widen(narrow<T>(sums[i], false)) : sums[i];
                     element = narrow<T>(operation.alpha * sum + kept, inaccuracy.rounds_away);
                   });
}

}  // namespace cuda_stand_in::cudnn
