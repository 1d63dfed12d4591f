#include "tessera/ops/subscript/row_numbers_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal {
namespace {

// Takes whole vectors of a line from position `i` on, and returns where they end.
template <int kLanes, typename Index>
TESSERA_INLINE std::int64_t add_vectors(const RowTerm& term, std::int64_t* numbers,
                                        const Index* positions, std::int64_t i, bool& in_range) {
  using V = math::Vec<std::int64_t, kLanes>;
  const V size = term.size;
  const V step = term.step;
  const std::int64_t cols = term.cols;
  const std::int64_t number_stride = term.numbers.col_stride;
  const std::int64_t stride = term.positions.col_stride;
  const bool is_first = term.is_first;
  typename V::Mask outside = {};
  for (; i + kLanes <= cols; i += kLanes) {
    V position =
        stride == 0
            ? V(*positions)
            : math::convert<std::int64_t>(math::Vec<Index, kLanes>::load(positions + i * stride));
    position = select(position < 0, position + size, position);
    outside = outside | (position < 0) | (position >= size);
    std::int64_t* const place = numbers + i * number_stride;
    (is_first ? position * step : V::load(place) + position * step).store(place);
  }
  in_range &= !any(outside);
  return i;
}

template <typename Index>
bool add_term(const RowTerm& term) {
  const bool is_packed = term.numbers.col_stride == 1 && term.positions.col_stride <= 1;
  bool in_range = true;
  for (std::int64_t row = 0; row < term.rows; ++row) {
    auto* const numbers = static_cast<std::int64_t*>(term.numbers.from(row, 0).data);
    const auto* const positions = static_cast<const Index*>(term.positions.from(row, 0).data);
    constexpr int kLanes = math::Vec<std::int64_t>::kLanes;
    const std::int64_t done =
        is_packed ? add_vectors<kLanes>(term, numbers, positions, 0, in_range) : 0;
    add_vectors<1>(term, numbers, positions, done, in_range);
  }
  return in_range;
}

}  // namespace

template <typename Isa>
bool add_row_term_cpu(Isa, const RowTerm& term) {
  return term.positions.dtype == DType::kInt64 ? add_term<std::int64_t>(term)
                                               : add_term<std::int32_t>(term);
}

template bool add_row_term_cpu(ThisIsa, const RowTerm&);

}  // namespace tessera::internal
