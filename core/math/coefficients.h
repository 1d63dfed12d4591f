// Minimax coefficients, lowest power first. Written by fit_coefficients.py.

#pragma once

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <typename T>
struct Coefficients;

template <>
struct Coefficients<float> {
  // exp(r) - 1 = r + r^2 P(r), for |r| <= log(2) / 2.
  static constexpr float kExpm1[] = {5.00000000e-01F, 1.66665763e-01F, 4.16663736e-02F,
                                     8.36324878e-03F, 1.39412424e-03F};
  // 2^f = 1 + f P(f), for |f| <= 1/2.
  static constexpr float kExp2[] = {6.93147004e-01F, 2.40222484e-01F, 5.55072837e-02F,
                                    9.67123173e-03F, 1.32652267e-03F};
  // log((1 + s) / (1 - s)) = 2s + s^3 P(s^2), for |s| <= 3 - sqrt(8).
  static constexpr float kLog[] = {6.66666865e-01F, 3.99886698e-01F, 2.95842648e-01F};
  // sin(r) = r + r^3 P(r^2), for |r| <= pi / 4.
  static constexpr float kSin[] = {-1.66666538e-01F, 8.33209045e-03F, -1.95052402e-04F};
  // cos(r) = 1 + r^2 P(r^2), for |r| <= pi / 4.
  static constexpr float kCos[] = {-5.00000000e-01F, 4.16666493e-02F, -1.38874911e-03F,
                                   2.44513012e-05F};
  // Phi(-a) = exp(-a^2 / 2) P(a) / Q(a), from 0 until the exponential underflows.
  static constexpr float kNormalTail[] = {5.00000000e-01F, 3.40757102e-01F, 1.07486494e-01F,
                                          1.42333684e-02F};
  static constexpr float kNormalTailDenominator[] = {
      1.00000000e+00F, 1.47939634e+00F, 8.95390272e-01F, 2.69021839e-01F, 3.56902033e-02F};
};

template <>
struct Coefficients<double> {
  // exp(r) - 1 = r + r^2 P(r), for |r| <= log(2) / 2.
  static constexpr double kExpm1[] = {
      5.0000000000000000e-01, 1.6666666666666671e-01, 4.1666666666666685e-02,
      8.3333333333260699e-03, 1.3888888888874270e-03, 1.9841269875050442e-04,
      2.4801587347650590e-05, 2.7557255109308703e-06, 2.7557252608197053e-07,
      2.5105337847686533e-08, 2.0921692985107060e-09};
  // 2^f = 1 + f P(f), for |f| <= 1/2.
  static constexpr double kExp2[] = {
      6.9314718055994529e-01, 2.4022650695910128e-01, 5.5504108664820168e-02,
      9.6181291075953541e-03, 1.3333558146763280e-03, 1.5403530455742118e-04,
      1.5252733498939641e-05, 1.3215435897217669e-06, 1.0178198509732811e-07,
      7.0736866137130295e-09, 4.4347905409377916e-10};
  // log((1 + s) / (1 - s)) = 2s + s^3 P(s^2), for |s| <= 3 - sqrt(8).
  static constexpr double kLog[] = {6.6666666666666696e-01, 3.9999999999897179e-01,
                                    2.8571428626971473e-01, 2.2222210979754073e-01,
                                    1.8182899980856035e-01, 1.5331372775168506e-01,
                                    1.4620637162619610e-01};
  // sin(r) = r + r^3 P(r^2), for |r| <= pi / 4.
  static constexpr double kSin[] = {-1.6666666666666624e-01, 8.3333333333202222e-03,
                                    -1.9841269828002378e-04, 2.7557313050809112e-06,
                                    -2.5050655798295836e-08, 1.5890770738431132e-10};
  // cos(r) = 1 + r^2 P(r^2), for |r| <= pi / 4.
  static constexpr double kCos[] = {-5.0000000000000000e-01, 4.1666666666666630e-02,
                                    -1.3888888888879142e-03, 2.4801587292446007e-05,
                                    -2.7557315140960737e-07, 2.0875820545485791e-09,
                                    -1.1364167750697879e-11};
  // Phi(-a) = exp(-a^2 / 2) P(a) / Q(a), from 0 until the exponential underflows.
  static constexpr double kNormalTail[] = {5.0000000000000000e-01, 7.5530270086121098e-01,
                                           5.6586609889713080e-01, 2.6931620162819780e-01,
                                           8.8765949695152682e-02, 2.0909558499020167e-02,
                                           3.5169328935373734e-03, 4.0826924156026523e-04,
                                           2.9859928612900533e-05, 1.0601825959551909e-06};
  static constexpr double kNormalTailDenominator[] = {
      1.0000000000000000e+00, 2.3084899625252868e+00, 2.4736406976615899e+00,
      1.6240286638989065e+00, 7.2546844774382879e-01, 2.3116915812547295e-01,
      5.3430556013100587e-02, 8.8904911354956411e-03, 1.0260367089873451e-03,
      7.4847741330121757e-05, 2.6574836713458289e-06};
  // log((1 + s) / (1 - s)) = 2s + 2/3 s^3 + s^5 P(s^2), to 64 bits.
  static constexpr double kWideLog[] = {4.0000000000000002e-01, 2.8571428571429386e-01,
                                        2.2222222221644183e-01, 1.8181818337935854e-01,
                                        1.5384594700390633e-01, 1.3334818514651367e-01,
                                        1.1705876135009569e-01, 1.1726856279521106e-01};
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
