// The state of a running sum. Kernels of every instruction set may use this.

#pragma once

namespace tessera::internal {

// V is a number or a vector. Unless `kCompensated`, `error` stays zero.
template <typename V, bool kCompensated>
struct RunningSum {
  [[gnu::always_inline]] void add(V x) {
    const V before = sum;
    sum = before + x;
    if constexpr (kCompensated) {  // Knuth's error-free sum
      const V taken = sum - before;
      error = error + ((before - (sum - taken)) + (x - taken));
    }
  }

  // Once `sum` is infinite, `error` is NaN and means nothing.
  [[gnu::always_inline]] V value() const {
    if constexpr (!kCompensated) {
      return sum;
    } else if constexpr (requires { V::kLanes; }) {
      return select(is_nan(error), sum, sum + error);
    } else {
      return __builtin_isnan(error) ? sum : sum + error;
    }
  }

  V sum = 0;
  V error = 0;
};

}  // namespace tessera::internal
