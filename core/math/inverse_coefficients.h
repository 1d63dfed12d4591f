// Minimax coefficients, lowest power first. Written by fit_coefficients.py.

#pragma once

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <typename T>
struct InverseCoefficients;

template <>
struct InverseCoefficients<float> {
  // asin(s) = s + s^3 P(s^2), for |s| <= 1/2.
  static constexpr float kAsin[] = {1.66667253e-01F, 7.49620795e-02F, 4.53722775e-02F,
                                    2.46099681e-02F, 4.15019132e-02F};
  // atan(t) = t + t^3 P(t^2), for |t| <= 1.
  static constexpr float kAtan[] = {-3.33332062e-01F, 1.99949414e-01F,  -1.42203465e-01F,
                                    1.07019342e-01F,  -7.62766227e-02F, 4.40910608e-02F,
                                    -1.69024337e-02F, 3.05292872e-03F};
};

template <>
struct InverseCoefficients<double> {
  // asin(s) = s + s^3 P(s^2), for |s| <= 1/2.
  static constexpr double kAsin[] = {
      1.6666666666666458e-01, 7.5000000001215622e-02,  4.4642856985923719e-02,
      3.0381953284926724e-02, 2.2371885985473135e-02,  1.7357928302206862e-02,
      1.3901522647090771e-02, 1.2069283303624306e-02,  6.9341285215038526e-03,
      1.8478596226419869e-02, -1.4662153461660825e-02, 3.0893067650894755e-02};
  // atan(t) = t + t^3 P(t^2) / Q(t^2), for |t| <= 1.
  static constexpr double kAtan[] = {-3.3333333333333331e-01, -8.1416521808366416e-01,
                                     -7.1729962082379362e-01, -2.7579412831893507e-01,
                                     -4.4028017795902333e-02, -2.1589070116015997e-03,
                                     -2.3213764726291326e-06};
  static constexpr double kAtanDenominator[] = {1.0000000000000000e+00, 3.0424956542509753e+00,
                                                3.5488248264513573e+00, 1.9860839051781081e+00,
                                                5.4424741645925090e-01, 6.5785650037464075e-02,
                                                2.5105059605926355e-03};
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
