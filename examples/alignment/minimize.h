// Descending to a minimum of a function of six parameters, by BFGS.

#pragma once

#include <array>
#include <functional>

namespace alignment {

using Parameters = std::array<double, 6>;

struct Evaluation {
  double loss;
  Parameters gradient;
};

// Starts from zero, and stops once a step would be shorter than `tolerance`. The parameters should
// be scaled so that the loss has a curvature of about 1, and a step of 1 is a long one.
Parameters minimize(const std::function<Evaluation(const Parameters&)>& evaluate, double tolerance);

}  // namespace alignment
