// interpolate in each mode and number of dimensions, by size and by scale, at each opset. A case is
// named by its settings, as "key=value" words.

#include <optional>

#include "tessera/core/internal/check.h"
#include "tessera/ops/interpolate.h"
#include "tessera/ops/randn.h"
#include "tessera/tests/onnx/case_writer.h"

namespace tessera::onnx_tests {
namespace {

using internal::concat;
using Ints = std::vector<std::int64_t>;
using Mode = InterpolateMode;

struct Filter {
  const char* name;
  Mode mode;
  std::size_t axes;
  std::optional<bool> align_corners = std::nullopt;
};

// Lists are for three axes, of which a filter takes the last.
struct Request {
  const char* name;
  Ints size = {};
  std::vector<double> scale = {};
  bool recomputes = false;
};

Tensor image(std::int64_t batch, IntList sides, std::size_t axes) {
  Ints sizes = {batch, 2};
  sizes.insert(sizes.end(), sides.end() - axes, sides.end());
  return randn(sizes);
}

Case case_of(const Filter& filter, const Request& request, bool is_dynamic) {
  const auto function = [=](TensorList inputs) {
    InterpolateOptions options = {.mode = filter.mode, .align_corners = filter.align_corners};
    if (request.recomputes) options.recompute_scale_factor = true;
    if (!request.size.empty()) {
      return Tensors{interpolate(inputs[0], IntList(request.size).last(filter.axes), options)};
    }
    options.scale_factor = FloatList(request.scale).last(filter.axes);
    return Tensors{interpolate(inputs[0], options)};
  };
  Case made = {concat("mode=", filter.name, " axes=", filter.axes,
                      " align_corners=", filter.align_corners.value_or(false) ? 1 : 0,
                      " request=", request.name, " dynamic=", is_dynamic ? 1 : 0),
               function,
               {image(1, {4, 6, 8}, filter.axes)}};
  if (!is_dynamic) return made;
  made.options.dynamic_axes["input"] = {{0, "batch"}};
  for (std::size_t d = 0; d < filter.axes; ++d) {
    made.options.dynamic_axes["input"][2 + d] = concat("side", d);
  }
  // In float32, 90 * 0.7 is 63, and in float64 less. A scale of 1.1 keeps the smallest sizes.
  for (const Ints& sides : {Ints{2, 3, 90}, Ints{3, 2, 5}, Ints{2, 10, 2}, Ints{5, 19, 14}}) {
    made.other_inputs.push_back({image(sides[0] - 1, sides, filter.axes)});
  }
  return made;
}

}  // namespace

void write_interpolations(CaseWriter& writer) {
  std::vector<Filter> filters;
  for (const std::size_t axes : {1, 2, 3}) {
    filters.push_back({"nearest", Mode::kNearest, axes});
    filters.push_back({"nearest-exact", Mode::kNearestExact, axes});
  }
  for (const bool aligns : {false, true}) {
    filters.push_back({"linear", Mode::kLinear, 1, aligns});
    filters.push_back({"bilinear", Mode::kBilinear, 2, aligns});
    filters.push_back({"trilinear", Mode::kTrilinear, 3, aligns});
    filters.push_back({"bicubic", Mode::kBicubic, 2, aligns});
  }
  const Request requests[] = {
      {.name = "size_up", .size = {8, 15, 13}},
      {.name = "size_down", .size = {3, 4, 5}},
      {.name = "size_one", .size = {1, 1, 1}},
      {.name = "size_mixed", .size = {4, 46, 3}},
      {.name = "scale_whole", .scale = {1, 3, 2}},
      {.name = "scale_up", .scale = {2.5, 1.5, 1.75}},
      {.name = "scale_inexact", .scale = {1.3, 2.3, 1.7}},
      {.name = "scale_slight", .scale = {1.1, 1.1, 1.1}},
      {.name = "scale_half", .scale = {0.5, 0.5, 0.5}},
      {.name = "scale_down", .scale = {0.9, 0.6, 0.7}},
      {.name = "scale_recomputed", .scale = {1.3, 1.7, 0.7}, .recomputes = true},
  };
  for (const Filter& filter : filters) {
    for (const Request& request : requests) {
      for (const bool is_dynamic : {false, true}) {
        const Case made = case_of(filter, request, is_dynamic);
        for (int opset = 7; opset <= 20; ++opset) writer.add(made, opset);
      }
    }
  }

  // Dividing by the scale and multiplying by its inverse part at some of these pairs.
  for (const auto& [name, mode] :
       {std::pair("nearest", Mode::kNearest), std::pair("nearest-exact", Mode::kNearestExact)}) {
    for (const std::int64_t source : {2, 14, 26, 41, 47}) {
      const auto to_every_size = [chosen = mode](TensorList inputs) {
        Tensors results;
        for (std::int64_t size = 1; size <= 100; ++size) {
          results.push_back(interpolate(inputs[0], size, {.mode = chosen}));
        }
        return results;
      };
      writer.add({concat("mode=", name, " request=every_size source=", source),
                  to_every_size,
                  {randn({1, 1, source})}});
    }
  }
}

}  // namespace tessera::onnx_tests
