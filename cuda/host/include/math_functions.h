// The mathematics that nvcc declares in the global namespace, on the host's library.

#pragma once

#include <math.h>
#include <stdlib.h>

#define TESSERA_MIN_MAX(Result, A, B)                            \
  __forceinline__ Result min(A a, B b) { return b < a ? b : a; } \
  __forceinline__ Result max(A a, B b) { return b > a ? b : a; }
#define TESSERA_INTEGER_MIN_MAX(T)                    \
  TESSERA_MIN_MAX(T, T, T)                            \
  TESSERA_MIN_MAX(unsigned T, unsigned T, unsigned T) \
  TESSERA_MIN_MAX(unsigned T, T, unsigned T)          \
  TESSERA_MIN_MAX(unsigned T, unsigned T, T)

TESSERA_INTEGER_MIN_MAX(int)
TESSERA_INTEGER_MIN_MAX(long)
TESSERA_INTEGER_MIN_MAX(long long)

#undef TESSERA_INTEGER_MIN_MAX
#undef TESSERA_MIN_MAX

// These drop a NaN.
__forceinline__ float min(float a, float b) { return fminf(a, b); }
__forceinline__ float max(float a, float b) { return fmaxf(a, b); }
__forceinline__ double min(double a, double b) { return fmin(a, b); }
__forceinline__ double max(double a, double b) { return fmax(a, b); }

inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return rsqrt(double{x}); }
inline float rsqrt(float x) { return rsqrtf(x); }

// In a wider type, because the tail magnifies the rounding of the argument.
inline double normcdf(double x) { return erfcl(x * -0.70710678118654752440L) / 2; }
