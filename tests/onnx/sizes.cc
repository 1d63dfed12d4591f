// Functions that read sizes in C++, exported with dynamic axes and run at sizes that no trace had.

#include <algorithm>
#include <cmath>

#include "tessera/ops/adaptive_avg_pool2d.h"
#include "tessera/ops/add.h"
#include "tessera/ops/affine_grid.h"
#include "tessera/ops/arange.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/div.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/dropout2d.h"
#include "tessera/ops/dropout3d.h"
#include "tessera/ops/flatten.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/index.h"
#include "tessera/ops/interpolate.h"
#include "tessera/ops/linspace.h"
#include "tessera/ops/masked_select.h"
#include "tessera/ops/max_pool2d.h"
#include "tessera/ops/meshgrid.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/nonzero.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/pad.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/slice.h"
#include "tessera/ops/stack.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/topk.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/tril.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/onnx/case_writer.h"

namespace tessera::onnx_tests {
namespace {

using OfImages = Tensor (*)(const Tensor& x);

Tensor warped(const Tensor& x) {
  const Tensor theta = reshape(slice(flatten(x, {.start_dim = 1}), 1, {.end = 6}), {-1, 2, 3});
  return grid_sample(x, affine_grid(theta, x.sizes()));
}

// As a U-Net fits a decoder's features to those of the encoder.
Tensor padded_to_match(const Tensor& x) {
  const Tensor coarse = interpolate(max_pool2d(x, 4), {.scale_factor = 4});
  const std::int64_t rows = x.size(2) - coarse.size(2);
  const std::int64_t columns = x.size(3) - coarse.size(3);
  return x + pad(coarse, {columns / 2, columns - columns / 2, rows / 2, rows - rows / 2});
}

// As a windowed transformer does.
Tensor padded_to_multiples(const Tensor& x) {
  return pad(x, {0, (7 - x.size(3) % 7) % 7, 0, (x.size(2) + 7) / 8 * 8 - x.size(2)});
}

// As an optical flow is turned into a grid.
Tensor normalised_coordinates(const Tensor& x) {
  const Tensors axes =
      meshgrid({arange(x.size(2)), arange(x.size(3))}, {.indexing = MeshgridIndexing::kIj});
  const auto height = static_cast<float>(x.size(2));
  const auto width = static_cast<float>(x.size(3));
  return stack({axes[1], axes[0]}, -1) * tensor({2 / (width - 1), 2 / (height - 1)});
}

Tensor mean_of_positives(const Tensor& x) {
  const Tensor positives = masked_select(x, x > 0);
  return sum(positives) / positives.numel();
}

Tensor counted_rows(const Tensor& x) {
  const Tensor rows = index(x, {sum(x, 3) > 0});
  return cat({rows, ones({rows.size(0), 1})}, 1);
}

}  // namespace

void write_sizes(CaseWriter& writer) {
  const std::pair<const char*, OfImages> functions[] = {
      {"affine_grid", warped},
      {"product",
       [](const Tensor& x) { return reshape(x, {x.size(0) * 3, x.size(2) * x.size(3)}); }},
      {"numel", [](const Tensor& x) { return sum(x) / x.numel(); }},
      {"sum", [](const Tensor& x) { return zeros({x.size(2) + x.size(3), 2 * x.size(0) + 1}); }},
      {"square", [](const Tensor& x) { return ones({x.size(2) * x.size(2)}); }},
      {"root", [](const Tensor& x) { return x / std::sqrt(static_cast<double>(x.size(3))); }},
      {"inverse", [](const Tensor& x) { return x * (-0.3 / static_cast<double>(x.size(2))); }},
      {"centre", [](const Tensor& x) { return x + static_cast<double>(x.size(2) - 1) / 2; }},
      {"third", [](const Tensor& x) { return slice(x, 2, {.start = x.size(2) / 3}); }},
      {"three_quarters", [](const Tensor& x) { return slice(x, 3, {.end = x.size(3) * 3 / 4}); }},
      {"thirty_second", [](const Tensor& x) { return ones({x.size(3) / 32 + 1}); }},
      {"convolved", [](const Tensor& x) { return ones({(x.size(2) - 3) / 4 + 1}); }},
      {"last", [](const Tensor& x) { return index(x, {kEllipsis, x.size(3) - 1}); }},
      {"at_most",
       [](const Tensor& x) { return topk(x, std::min<std::int64_t>(x.size(3), 20)).values; }},
      {"causal", [](const Tensor& x) { return tril(ones({x.size(2), x.size(2)})); }},
      {"linspace", [](const Tensor& x) { return x * linspace(-1, 1, x.size(3)); }},
      {"chunks", [](const Tensor& x) { return chunk(x, 2, {.dim = 3})[1] * 2; }},
      {"pooled", [](const Tensor& x) { return adaptive_avg_pool2d(x, {3, 7}); }},
      {"behind_strides",
       [](const Tensor& x) {
         const Tensor y = max_pool2d(max_pool2d(x, 2, {.ceil_mode = true}), 3);
         return reshape(transpose(y, 2, 3), {y.size(0), 3, y.size(2), y.size(3)});
       }},
      {"resized_back",
       [](const Tensor& x) {
         return x + interpolate(max_pool2d(x, 2), {x.size(2), x.size(3)},
                                {.mode = InterpolateMode::kBilinear});
       }},
      {"without_dropout",
       [](const Tensor& x) {
         return dropout(x, {.training = false}) + dropout2d(x, {.training = false}) +
                dropout3d(x, {.p = 0});
       }},
      {"padded_to_match", padded_to_match},
      {"padded_to_multiples", padded_to_multiples},
      {"normalised_coordinates", normalised_coordinates},
      {"mean_of_positives", mean_of_positives},
      {"counted_rows", counted_rows},
      {"nonzero", [](const Tensor& x) { return nonzero(x > 1); }},
  };
  for (const auto& [name, function] : functions) {
    // An example with a batch of 1 and equal sides hides the most.
    for (const std::int64_t batch : {1, 2}) {
      writer.add({name,
                  [f = function](TensorList inputs) { return Tensors{f(inputs[0])}; },
                  {randn({batch, 3, 12, 4 + 8 * batch})},
                  {.dynamic_axes = {{"input", {{0, "batch"}, {2, "height"}, {3, "width"}}}}},
                  {{randn({1, 3, 8, 131})}, {randn({6, 3, 103, 6})}, {randn({1, 3, 42, 160})}}});
    }
  }
}

}  // namespace tessera::onnx_tests
