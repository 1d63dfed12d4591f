#include "tessera/examples/alignment/registration.h"

#include <cmath>
#include <cstdint>
#include <numbers>

#include "gtest/gtest.h"

#include "tessera/examples/alignment/drawn_pair.h"
#include "tessera/tests/harness/input.h"

namespace alignment {
namespace {

constexpr Size kFixedSize = {.width = 320, .height = 240};

// From the pixels of the fixed image to those of a moving one of `size`, about their centres.
Affine about_centres(Size size, double degrees, double zoom, Point shift = {0, 0}) {
  const Point from = to_pixels(kFixedSize)({0, 0});
  const Point to = to_pixels(size)({0, 0});
  return Affine::shift(to.x + shift.x, to.y + shift.y) *
         Affine::rotation(degrees * std::numbers::pi / 180) * Affine::stretch(zoom, zoom) *
         Affine::shift(-from.x, -from.y);
}

double error_of(const Image& moving, const Affine& truth) {
  const Registration found = register_images(draw_scene(kFixedSize, {}), moving);
  return largest_distance(in_pixels(found.transform, kFixedSize, moving.size()), truth, kFixedSize);
}

double error_for(Size size, const Affine& truth) {
  return error_of(draw_scene(size, truth.inverse()), truth);
}

TEST(Registration, FindsAnyRotation) {
  for (const double degrees : {0, 47, 90, 175, -115}) {
    EXPECT_LT(error_for(kFixedSize, about_centres(kFixedSize, degrees, 1, {13.3, -7.6})), 0.1)
        << degrees;
  }
}

TEST(Registration, FindsOtherResolutionsAndFieldsOfView) {
  EXPECT_LT(error_for({160, 120}, about_centres({160, 120}, 5, 0.5)), 0.1);
  EXPECT_LT(error_for({400, 500}, about_centres({400, 500}, -20, 0.7, {40, -90})), 0.1);
  // The error counts corners that lie far outside this one.
  EXPECT_LT(error_for({200, 200}, about_centres({200, 200}, 30, 1.4, {50, 20})), 0.3);
}

TEST(Registration, IgnoresLightingAndWhatIsHiddenOrTransparent) {
  const Affine truth = about_centres(kFixedSize, 20, 1.1) * Affine{.xy = 0.1};
  Image moving = draw_scene(kFixedSize, truth.inverse());
  moving.opacity = tessera::harness::computed(moving.brightness.sizes(), [](tessera::IntList at) {
                     return std::hypot(at[3] - 220, at[2] - 150) < 30 ? 0 : 1;
                   }).make();
  for (std::int64_t y = 0, i = 0; y < kFixedSize.height; ++y) {
    for (std::int64_t x = 0; x < kFixedSize.width; ++x, ++i) {
      float& pixel = moving.brightness.data<float>()[i];
      const bool hidden = x > 60 && x < 120 && y > 40 && y < 110;
      pixel = hidden ? 1 : pixel * pixel * (0.2F + static_cast<float>(x) / 500);
      pixel *= moving.opacity.data<float>()[i];
    }
  }
  EXPECT_LT(error_of(moving, truth), 0.2);
}

}  // namespace
}  // namespace alignment
