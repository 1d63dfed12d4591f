#pragma once

#include "tessera/core/math/log_sigmoid.h"

namespace tessera::internal::functor {

struct LogSigmoid {
  static constexpr int kCost = 6;
  static constexpr bool kIsOneChain = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return log_sigmoid(x);
  }
};

}  // namespace tessera::internal::functor
