#include "tessera/ops/attention/tile_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/ops/attention/products_cpu.h"
#include "tessera/ops/random/coins_cpu.h"

namespace tessera::internal::attention {
inline namespace TESSERA_ISA {

template <typename T>
Probes<T>::Probes(const Problem& problem, std::int64_t span, std::int64_t width)
    : width_(width),
      stay_rows_(2 * problem.queries <= math::Vec<T>::kLanes),
      rows_(stay_rows_ ? span : 0, width),
      columns_(stay_rows_ ? 0 : pieces_of(span, kTileQueries) * whole_vectors<T>(width),
               tile_queries(problem)) {}

template <typename T>
void Probes<T>::set(std::int64_t offset, Rows<T> rows, std::int64_t count, double factor) {
  using V = math::Vec<T, math::Vec<double>::kLanes>;
  if (!stay_rows_) return transpose_rows<T>(tile_at(offset), rows, count, width_, factor);
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t j = 0; j < width_; j += V::kLanes) {
      (math::convert<double>(V::load(rows[i] + j)) * factor).store(rows_[i] + j);
    }
  }
}

template <typename T>
void Probes<T>::products(Rows<T> to, std::int64_t offset, std::int64_t count, Rows<T> rows,
                         std::int64_t row_count, Upcoming& upcoming) const {
  if (!stay_rows_) {
    return multiply<T>({.c = to,
                        .a = Factors<T>::of(rows),
                        .b = tile_at(offset),
                        .rows = row_count,
                        .width = count,
                        .depth = width_,
                        .upcoming = &upcoming});
  }
  for (std::int64_t j = 0; j < row_count; ++j) math::Vec<T>(0).store(to[j]);
  dot_rows<T>({.to = to,
               .probes = rows_.rows(),
               .rows = rows,
               .probe_count = count,
               .row_count = row_count,
               .width = width_});
}

template <typename T>
void Probes<T>::own_products(T* to, std::int64_t offset, std::int64_t count, Rows<T> rows,
                             Rows<T> room) const {
  using V = math::Vec<T>;
  if (stay_rows_) {
    V(0).store(to);
    for (std::int64_t i = 0; i < count; ++i) {
      dot_rows<T>({.to = {to + i, 0},
                   .probes = rows_.rows().from(i),
                   .rows = rows.from(i),
                   .probe_count = 1,
                   .row_count = 1,
                   .width = width_});
    }
    return;
  }
  const Rows<T> probes = tile_at(offset);
  transpose_rows(room, rows, count, width_);
  for (std::int64_t i = 0; i < count; i += V::kLanes) {
    V sum = 0;
    for (std::int64_t j = 0; j < width_; ++j) {
      sum = fma(V::load(room[j] + i), V::load(probes[j] + i), sum);
    }
    sum.store(to + i);
  }
}

template <typename T>
TileMask<T>::TileMask(const Problem& problem)
    : problem_(problem),
      has_mask_(problem.first.has(kMask)),
      by_key_(problem.first[kMask].row_stride == 0),
      adds_(problem.first[kMask].dtype != DType::kBool),
      hidden_(adds_ ? -math::kInfinity : 0),
      staged_(has_mask_ ? tile_queries(problem) : 0, tile_keys(problem)),
      transposed_(by_key_ ? 0 : tile_keys(problem), tile_queries(problem)) {}

template <typename T>
std::int64_t TileMask<T>::start(const Head& head, Range queries, Range keys) {
  queries_ = queries;
  keys_ = causal_keys(problem_, queries, keys);
  if (keys_.count <= 0) return 0;
  if (has_mask_) {
    mask_ = stage_rows(staged_.rows(), head[kMask].from(queries.first, keys.first),
                       by_key_ ? 1 : queries.count, keys_.count);
    keys_.count = count_visible();
  }
  return keys_.count;
}

template <typename T>
std::int64_t TileMask<T>::count_visible() const {
  using V = math::Vec<T>;
  const std::int64_t rows = by_key_ ? 1 : queries_.count;
  for (std::int64_t j = whole_vectors<T>(keys_.count) - V::kLanes; j >= 0; j -= V::kLanes) {
    typename V::Mask seen = {};
    for (std::int64_t i = 0; i < rows; ++i) seen = seen | (V::load(mask_[i] + j) != hidden_);
    for (std::int64_t end = at_most(j + V::kLanes, keys_.count); end > j; --end) {
      if (seen.raw[end - 1 - j] != 0) return end;
    }
  }
  return 0;
}

template <typename T>
void TileMask<T>::apply(Rows<T> scores) const {
  if (has_mask_) by_key_ ? apply_by_key(scores) : apply_by_pair(scores);
  if (problem_.is_causal) hide_later_keys(scores);
}

template <typename T>
void TileMask<T>::apply_by_key(Rows<T> scores) const {
  using V = math::Vec<T>;
  for (std::int64_t j = 0; j < keys_.count; ++j) {
    const T term = mask_[0][j];
    if (term == hidden_) {
      fill_rows<T>(scores.from(j), 1, queries_.count, -math::kInfinity);
    } else if (adds_ && term != 0) {
      for (std::int64_t i = 0; i < queries_.count; i += V::kLanes) {
        (V::load(scores[j] + i) + term).store(scores[j] + i);
      }
    }
  }
}

template <typename T>
void TileMask<T>::apply_by_pair(Rows<T> scores) const {
  using V = math::Vec<T>;
  const Rows<T> terms = transposed_.rows();
  const std::int64_t queries = queries_.count;
  const V hidden = hidden_;
  const V weight = adds_ ? 1 : 0;
  transpose_rows(terms, mask_, queries, keys_.count);
  for (std::int64_t j = 0; j < keys_.count; ++j) {
    for (std::int64_t i = 0; i < queries; i += V::kLanes) {
      const V term = V::load(terms[j] + i);
      const V sum = fma(term, weight, V::load(scores[j] + i));
      select(term == hidden, -math::kInfinity, sum).store(scores[j] + i);
    }
  }
}

template <typename T>
void TileMask<T>::hide_later_keys(Rows<T> scores) const {
  using V = math::Vec<T>;
  for (std::int64_t j = keys_.count - 1; j >= 0 && keys_.first + j > queries_.first; --j) {
    const std::int64_t earlier = keys_.first + j - queries_.first;
    for (std::int64_t i = 0; i < earlier; i += V::kLanes) {
      const auto hides = V::first(at_most(earlier - i, V::kLanes));
      select(hides, -math::kInfinity, V::load(scores[j] + i)).store(scores[j] + i);
    }
  }
}

template <typename T>
TileDropout<T>::TileDropout(const Problem& problem)
    : problem_(problem),
      ones_(problem.dropout_p > 0 ? 1 : 0, tile_keys(problem)),
      by_query_(problem.dropout_p > 0 ? tile_queries(problem) : 0, tile_keys(problem)),
      by_key_(problem.dropout_p > 0 ? tile_keys(problem) : 0, tile_queries(problem)) {
  if (problem.dropout_p > 0) fill_rows<T>(ones_.rows(), 1, tile_keys(problem), 1);
}

template <typename T>
void TileDropout<T>::draw(const Head& head, Range queries, Range keys) {
  queries_ = queries.count;
  keys_ = keys.count;
  for (std::int64_t i = 0; i < queries.count; ++i) {
    const std::int64_t first = head.first_weight + (queries.first + i) * problem_.keys + keys.first;
    dropout_cpu(ThisIsa{}, problem_.dropout_start, problem_.dropout_p, first, ones_[0],
                by_query_[i], keys.count);
  }
  transpose_rows(by_key_.rows(), by_query_.rows(), queries.count, keys.count);
}

template <typename T>
void TileDropout<T>::apply(Rows<T> tile) const {
  using V = math::Vec<T>;
  const Rows<T> factors = by_key_.rows();
  for (std::int64_t j = 0; j < keys_; ++j) {
    for (std::int64_t i = 0, end = queries_; i < end; i += V::kLanes) {
      weighted(V::load(tile[j] + i), V::load(factors[j] + i)).store(tile[j] + i);
    }
  }
}

template class Probes<float>;
template class Probes<double>;
template class TileMask<float>;
template class TileMask<double>;
template class TileDropout<float>;
template class TileDropout<double>;

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::attention
