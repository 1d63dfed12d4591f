#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/recurrent/lstm_rows.h"
#include "tessera/ops/recurrent/lstm_unit.h"

namespace tessera::internal {
namespace {

using math::Vec;

// Up to a vector of neighbouring units.
template <typename T>
struct Lanes {
  using V = Vec<T>;

  TESSERA_INLINE V load(const void* states) const {
    return states == nullptr ? V(0) : V::load(static_cast<const T*>(states) + unit, count);
  }
  TESSERA_INLINE void store(void* states, V value) const {
    value.store(static_cast<T*>(states) + unit, count);
  }

  TESSERA_INLINE functor::LstmGates<V> load_gates(const void* gates) const {
    const T* const first = static_cast<const T*>(gates) + gate;
    return {V::load(first, count), V::load(first + hidden, count),
            V::load(first + 2 * hidden, count), V::load(first + 3 * hidden, count)};
  }
  TESSERA_INLINE void store_gates(void* gates, const functor::LstmGates<V>& values) const {
    T* const first = static_cast<T*>(gates) + gate;
    values.input.store(first, count);
    values.forget.store(first + hidden, count);
    values.candidate.store(first + 2 * hidden, count);
    values.output.store(first + 3 * hidden, count);
  }

  std::int64_t unit;  // the offset in a matrix of states
  std::int64_t gate;  // and in one of gates
  std::int64_t hidden;
  std::int64_t count;
};

template <typename T>
TESSERA_INLINE void finish(const Lanes<T>& lanes, const functor::LstmUnit<Vec<T>>& unit,
                           const LstmResults& results) {
  lanes.store(results.c, unit.c());
  lanes.store(results.h, unit.h());
}

template <typename T>
TESSERA_INLINE void finish(const Lanes<T>& lanes, const functor::LstmUnit<Vec<T>>& unit,
                           const LstmRowGradients& gradients) {
  const auto [gates, state] = unit.backward(lanes.load(gradients.h), lanes.load(gradients.c));
  lanes.store_gates(gradients.gates, gates);
  lanes.store(gradients.state, state);
}

// The arguments are copies, which no store can be taken to change.
template <typename T, typename Results>
void update_units(LstmRows rows, Results results, std::int64_t begin, std::int64_t end) {
  constexpr std::int64_t kLanes = Vec<T>::kLanes;
  const std::int64_t hidden = rows.hidden;
  for (std::int64_t row = begin / hidden; begin < end; ++row) {
    const auto update = [&](std::int64_t count) __attribute__((always_inline)) {
      const Lanes<T> lanes = {begin, begin + 3 * row * hidden, hidden, count};
      finish(lanes, {lanes.load_gates(rows.gates), lanes.load(rows.state)}, results);
    };
    const std::int64_t stop = (row + 1) * hidden < end ? (row + 1) * hidden : end;
    for (; begin + kLanes <= stop; begin += kLanes) update(kLanes);
    if (begin < stop) update(stop - begin);
    begin = stop;
  }
}

}  // namespace

template <typename Isa>
void update_units_cpu(Isa, const LstmRows& rows, const LstmResults& results, std::int64_t begin,
                      std::int64_t end) {
  if (rows.dtype == DType::kFloat32) return update_units<float>(rows, results, begin, end);
  update_units<double>(rows, results, begin, end);
}

template <typename Isa>
void update_units_cpu(Isa, const LstmRows& rows, const LstmRowGradients& gradients,
                      std::int64_t begin, std::int64_t end) {
  if (rows.dtype == DType::kFloat32) return update_units<float>(rows, gradients, begin, end);
  update_units<double>(rows, gradients, begin, end);
}

template void update_units_cpu(ThisIsa, const LstmRows&, const LstmResults&, std::int64_t,
                               std::int64_t);
template void update_units_cpu(ThisIsa, const LstmRows&, const LstmRowGradients&, std::int64_t,
                               std::int64_t);

}  // namespace tessera::internal
