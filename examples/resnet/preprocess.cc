#include "tessera/examples/resnet/preprocess.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tessera/ops/clamp.h"
#include "tessera/ops/contiguous.h"
#include "tessera/ops/div.h"
#include "tessera/ops/interpolate.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/permute.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/to.h"
#include "tessera/ops/unsqueeze.h"

namespace resnet {
namespace {

using tessera::Tensor;

// A longer strip loses its ends first, since enlarging all of it could take any amount of memory.
constexpr std::int64_t kLargestAspect = 8;

// At most `side` rows and columns from the middle. A tie goes to the even start, as in torchvision.
Tensor middle(Tensor image, std::int64_t side) {
  for (const std::int64_t dim : {2, 3}) {
    const std::int64_t excess = image.size(dim) - side;
    if (excess > 0) image = narrow(image, dim, std::llrint(static_cast<double>(excess) / 2), side);
  }
  return image;
}

Tensor per_channel(const std::array<double, 3>& values) {
  return reshape(tessera::tensor(values, {.dtype = tessera::DType::kFloat32}), {3, 1, 1});
}

}  // namespace

Tensor preprocess(const Tensor& pixels, const Config& config) {
  const std::int64_t shorter = std::min(pixels.size(0), pixels.size(1));
  Tensor image = middle(unsqueeze(permute(pixels, {2, 0, 1}), 0), kLargestAspect * shorter);

  const auto resized =
      static_cast<std::int64_t>(static_cast<double>(config.side) / config.crop_pct);
  const bool is_cubic = config.interpolation == Interpolation::kBicubic;
  image = interpolate(
      to(image, {.dtype = tessera::DType::kFloat32}),
      {image.size(2) * resized / shorter, image.size(3) * resized / shorter},
      {.mode = is_cubic ? tessera::InterpolateMode::kBicubic : tessera::InterpolateMode::kBilinear,
       .antialias = true});

  image = clamp(contiguous(middle(image, config.side)) / 255, {.min = 0, .max = 1});
  return (image - per_channel(config.mean)) / per_channel(config.deviation);
}

}  // namespace resnet
