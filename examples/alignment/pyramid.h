// An image at many resolutions, reduced to what two pictures of one scene have in common.

#pragma once

#include <map>
#include <utility>

#include "tessera/core/tensor.h"
#include "tessera/examples/alignment/affine.h"
#include "tessera/examples/alignment/image.h"

namespace alignment {

// Both tensors are [1, 1, height, width].
struct Level {
  Size size() const { return size_of(detail); }

  // Each pixel's difference from its surroundings, in units of the local contrast. Exposure, gamma
  // and uneven lighting hardly change that.
  tessera::Tensor detail;

  // From 0 to 1. It falls off towards edges and transparency, where the surroundings are cut off.
  tessera::Tensor trust;
};

class Pyramid {
 public:
  // Levels are this close so that two images of any relative scale have a pair that match.
  static constexpr int kStepsPerOctave = 3;

  explicit Pyramid(const Image& image) : images_{{0, image}} {}

  Size size() const { return images_.at(0).size(); }

  // The step at which `area` pixels of the image shrink to about `side` squared. Step 0 is the
  // image itself, and negative steps would enlarge it.
  static int step_for(double area, double side);

  // The image, smaller by 2^(step / kStepsPerOctave), with surroundings of `radius` of its
  // pixels. Levels are made on first use.
  const Level& level(int step, double radius);

 private:
  const Image& image(int step);

  std::map<int, Image> images_;
  std::map<std::pair<int, double>, Level> levels_;
};

// Each pixel's average over the pixels within about `radius`.
tessera::Tensor blur(const tessera::Tensor& image, double radius);

}  // namespace alignment
