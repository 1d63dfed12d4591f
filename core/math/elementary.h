// The approximated functions that need no Eigen, and so compile in no time. They keep the promises
// of transcendental.h, which a functor may include as well, and //tests/math reads this table too.
//
//   | function    | float | double |
//   | log2        | 2     | 2      |
//   | tan         | 4     | 4      |
//   | asin        | 2.5   | 2.5    |
//   | acos        | 1.5   | 1.5    |
//   | atan        | 2.5   | 2.5    |
//   | atan2       | 2.5   | 2.5    |
//   | sinh        | 3     | 3      |
//   | cosh        | 2     | 2      |
//   | log_sigmoid | 3     | 3      |  in log_sigmoid.h
//
// Of the functions of transcendental.h, this has exp, expm1, log, log1p, sin, cos and sigmoid.
// exp_nonpositive is a cheaper exp for x <= 0.

#pragma once

#include "tessera/core/math/vocabulary.h"

#ifdef __CUDACC__  // nvcc and NVRTC
#include "tessera/core/math/cuda_elementary.h"
#else
#include "tessera/core/math/binary_logarithm.h"
#include "tessera/core/math/exponential.h"
#include "tessera/core/math/hyperbolic.h"
#include "tessera/core/math/inverse_trigonometric.h"
#include "tessera/core/math/logarithm.h"
#include "tessera/core/math/tangent.h"
#include "tessera/core/math/trigonometric.h"
#endif
