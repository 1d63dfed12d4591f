#include "tessera/ops/binary/all_pairs_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/binary/isclose.h"

namespace tessera::internal {
namespace {

// The lanes past the end are zero on both sides, so `holds` must be true for two zeros.
template <typename T, typename Comparison>
TESSERA_INLINE bool holds_throughout(const RowPair& rows, const Comparison& holds) {
  using V = math::Vec<T>;
  const auto* const x = static_cast<const T*>(rows.input);
  const auto* const y = static_cast<const T*>(rows.other);
  const std::int64_t tail = rows.count % V::kLanes;
  const std::int64_t end = rows.count - tail;
  typename V::Mask held = holds(V::load(x + end, tail), V::load(y + end, tail));
  for (std::int64_t i = 0; i < end; i += V::kLanes) {
    held = held & holds(V::load(x + i), V::load(y + i));
  }
  return all(held);
}

}  // namespace

template <typename T, typename Isa>
[[gnu::flatten]] bool all_equal_cpu(Isa, const RowPair& rows) {
  return holds_throughout<T>(rows, [](math::Vec<T> x, math::Vec<T> y) { return x == y; });
}

template <typename T, typename Isa>
[[gnu::flatten]] bool all_close_cpu(Isa, const RowPair& rows, const Closeness& closeness) {
  using V = math::Vec<T>;
  const V rtol = closeness.rtol;
  const V atol = closeness.atol;
  return holds_throughout<T>(
      rows, [&](V x, V y) { return functor::IsClose()(x, y, rtol, atol, closeness.equal_nan); });
}

template bool all_equal_cpu<float>(ThisIsa, const RowPair&);
template bool all_equal_cpu<double>(ThisIsa, const RowPair&);
template bool all_close_cpu<float>(ThisIsa, const RowPair&, const Closeness&);
template bool all_close_cpu<double>(ThisIsa, const RowPair&, const Closeness&);

}  // namespace tessera::internal
