// grid_sample over channel counts, layouts and kinds of grid, and affine_grid.

#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <string>
#include <vector>

#include "tessera/benchmarks/measure.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/affine_grid.h"
#include "tessera/ops/grid_sample.h"

namespace tessera::benchmarks {
namespace {

struct Case {
  std::string name;
  std::vector<std::int64_t> size;
  std::optional<double> degrees = 3;  // of rotation; none for random points
  GridSampleOptions options = {};
  bool channels_last = false;
  DType dtype = DType::kFloat32;
};

// Rotations in the plane of x and y.
Tensor rotations(IntList size, double degrees, DType dtype) {
  const auto axes = static_cast<std::int64_t>(size.size()) - 2;
  const double cosine = std::cos(degrees * std::numbers::pi / 180);
  const double sine = std::sin(degrees * std::numbers::pi / 180);
  const Tensor theta = internal::allocate({size[0], axes, axes + 1}, {.dtype = dtype});
  internal::copy_elements(
      theta, axes == 2 ? tensor({{cosine, -sine, 0}, {sine, cosine, 0}})
                       : tensor({{cosine, -sine, 0, 0}, {sine, cosine, 0, 0}, {0, 0, 1, 0}}));
  return theta;
}

Tensor make_input(const Case& c) {
  const std::vector<std::int64_t>& size = c.size;
  Tensor input = random_input(size, {.dtype = c.dtype});
  if (!c.channels_last) return input;
  return internal::make_alias(input, size, {input.stride(0), 1, size[3] * size[1], size[1]}, 0);
}

Tensor make_grid(const Case& c) {
  const Tensor grid = affine_grid(rotations(c.size, c.degrees.value_or(0), c.dtype), c.size);
  return c.degrees ? grid : random_input(grid.sizes(), {.dtype = c.dtype});
}

void sample(benchmark::State& state, const Case& c, bool backward) {
  const Tensor input = make_input(c);
  const Tensor grid = make_grid(c);
  const auto forward = [&] { return grid_sample(input, grid, c.options); };
  backward ? measure_with_backward(state, {input, grid}, forward) : measure(state, forward);
}

void make_affine_grid(benchmark::State& state, const Case& c, bool backward) {
  const Tensor theta = rotations(c.size, 3, c.dtype);
  const auto forward = [&] { return affine_grid(theta, c.size); };
  backward ? measure_with_backward(state, {theta}, forward) : measure(state, forward);
}

bool register_benchmarks() noexcept {
  const auto add = [](const std::string& op, auto function, const std::vector<Case>& cases) {
    for (const Case& c : cases) {
      for (const bool backward : {false, true}) {
        const std::string name = op + "/" + c.name + (backward ? "/with_backward" : "/forward");
        benchmark::RegisterBenchmark(name, function, c, backward)->Apply(wall_milliseconds);
      }
    }
  };
  const std::vector<std::int64_t> batch = {8, 16, 256, 256};
  const std::vector<std::int64_t> grey = {1, 1, 1024, 1024};
  const std::vector<std::int64_t> colour = {1, 3, 1024, 1024};
  const std::vector<std::int64_t> volumes = {2, 4, 64, 64, 64};
  add("grid_sample", sample,
      {{.name = "bilinear", .size = batch},
       {.name = "bicubic", .size = batch, .options = {.mode = GridSampleMode::kBicubic}},
       {.name = "nearest", .size = batch, .options = {.mode = GridSampleMode::kNearest}},
       {.name = "rotated", .size = batch, .degrees = 45},
       {.name = "random", .size = batch, .degrees = std::nullopt},
       {.name = "channels_last", .size = batch, .channels_last = true},
       {.name = "volume", .size = volumes},
       {.name = "volume_random", .size = volumes, .degrees = std::nullopt},
       {.name = "grey", .size = grey},
       {.name = "grey_quarter_turn", .size = grey, .degrees = 90},
       {.name = "grey_float64", .size = grey, .dtype = DType::kFloat64},
       {.name = "colour", .size = colour},
       {.name = "colour_float16", .size = colour, .dtype = DType::kFloat16},
       {.name = "colour_reflection",
        .size = colour,
        .degrees = 45,
        .options = {.padding_mode = PaddingMode::kReflection}},
       {.name = "small", .size = {1, 3, 32, 32}},
       {.name = "many_small", .size = {64, 1, 28, 28}}});
  add("affine_grid", make_affine_grid,
      {{.name = "image", .size = batch},
       {.name = "volume", .size = volumes},
       {.name = "many_small", .size = {64, 1, 28, 28}}});
  return true;
}

const bool kRegistered = register_benchmarks();

}  // namespace
}  // namespace tessera::benchmarks
