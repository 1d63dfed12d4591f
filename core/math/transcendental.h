// The approximated functions of the vocabulary (vocabulary.h), for a V of float or double.
//
// They follow C at infinities, NaN and signed zeros, and take subnormal and huge arguments. A
// lane's result does not depend on the other lanes. These are the bounds on their error on the CPU,
// in units in the last place (ULP). //tests/math reads this table and holds each instruction set to
// it.
//
//   | function   | float | double |
//   | exp        | 1.5   | 2      |
//   | expm1      | 2     | 2.5    |
//   | log        | 1.5   | 1.5    |
//   | log1p      | 2     | 2      |
//   | pow        | 1     | 1      |
//   | sin        | 2.5   | 2.5    |
//   | cos        | 2.5   | 2.5    |
//   | tanh       | 7     | 3      |
//   | erf        | 7     | 3.5    |
//   | erfc       | 10    | 12     |
//   | sigmoid    | 3     | 3      |
//   | normal_pdf | 4     | 3      |  times 1 + x^2 / 2; subnormal results may be zero
//   | normal_cdf | 6     | 5      |  likewise, and also for normal_tail(x) = normal_cdf(-|x|)
//   | sqrt       | 0.5   | 0.5    |  these three are in vocabulary.h
//   | reciprocal | 0.5   | 0.5    |
//   | rsqrt      | 1.5   | 1.5    |
//
// A kernel that is only for the CPU may include one of the parts below instead. All but
// eigen_functions.h compile in no time.

#pragma once

#include "tessera/core/math/vocabulary.h"

#ifdef __CUDACC__  // nvcc and NVRTC
#include "tessera/core/math/cuda_functions.h"
#else
#include "tessera/core/math/eigen_functions.h"
#include "tessera/core/math/exponential.h"
#include "tessera/core/math/logarithm.h"
#include "tessera/core/math/normal_distribution.h"
#include "tessera/core/math/power.h"
#include "tessera/core/math/trigonometric.h"
#endif
