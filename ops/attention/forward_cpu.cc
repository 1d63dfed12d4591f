// The forward pass. A task is a span of the queries of one head.
//
// Blocks of keys pass by the span, and each of its tiles adds their values to running sums,
// weighted by exp(score - the largest score so far). When that maximum rises, the sums shrink to
// match. No query's arithmetic depends on the span that it is in, so spans may follow the number of
// threads.

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/threads.h"
#include "tessera/ops/attention/kernels_cpu.h"
#include "tessera/ops/attention/products_cpu.h"
#include "tessera/ops/attention/rows_cpu.h"
#include "tessera/ops/attention/tile_cpu.h"

namespace tessera::internal::attention {
namespace {

// Spans are shortened until each thread has this many, so that they end together.
constexpr std::int64_t kTasksPerThread = 4;

// The maximum before any key. Being finite, it gives hidden keys exp(-inf) rather than NaN.
template <typename T>
constexpr T kNoScore = static_cast<T>(sizeof(T) == 4 ? -__FLT_MAX__ : -__DBL_MAX__);

// What some queries have taken from some keys.
template <typename T>
struct Sums {
  Sums from(std::int64_t query) const {
    return {maxima + query, weights + query, values.from(query)};
  }

  T* maxima;
  T* weights;
  Rows<T> values;
};

// Room for the sums of `count` spans.
template <typename T>
class SumsBuffer {
 public:
  SumsBuffer(const Problem& problem, std::int64_t span, std::int64_t count)
      : span_(span), scalars_(2 * count, span), values_(count * span, problem.value_width) {}

  Sums<T> operator[](std::int64_t i) const {
    return {scalars_[2 * i], scalars_[2 * i + 1], values_.rows().from(i * span_)};
  }

 private:
  std::int64_t span_;
  Buffer<T> scalars_;
  Buffer<T> values_;
};

// Adds to `total` what the same queries took from later keys.
template <typename T>
void merge(const Problem& problem, Sums<T> total, Sums<T> later, std::int64_t queries) {
  using V = math::Vec<T>;
  const Exponential<T> exp;
  for (std::int64_t i = 0; i < queries; i += V::kLanes) {
    const V maximum = max(V::load(total.maxima + i), V::load(later.maxima + i));
    const V a = exp(excess(V::load(total.maxima + i), maximum));
    const V b = exp(excess(V::load(later.maxima + i), maximum));
    maximum.store(total.maxima + i);
    (a * V::load(total.weights + i) + b * V::load(later.weights + i)).store(total.weights + i);
    for (int lane = 0; lane < at_most(queries - i, V::kLanes); ++lane) {
      T* const to = total.values[i + lane];
      const T* const from = later.values[i + lane];
      for (std::int64_t j = 0; j < problem.value_width; j += V::kLanes) {
        (weighted<V>(V::load(to + j), a[lane]) + weighted<V>(V::load(from + j), b[lane]))
            .store(to + j);
      }
    }
  }
}

// Divides the sums of values by those of the weights, and writes the results.
template <typename T>
void finish(const Problem& problem, const Head& head, Range queries, Sums<T> sums) {
  using V = math::Vec<T>;
  constexpr DType kDType = dtype_of<T>();
  const std::int64_t width = problem.value_width;
  const StridedMatrix output = head[kOutput].from(queries.first, 0);
  const bool in_place = has_whole_rows<T>(output, width);
  const Rows<T> means = in_place ? rows_in_place<T>(output) : sums.values;
  const Rows<T> statistics = rows_in_place<T>(head[kStatistics]).from(queries.first);
  const T one_weight = Exponential<T>::for_weights(problem)(0)[0];
  for (std::int64_t i = 0; i < queries.count; ++i) {
    T normaliser = sums.weights[i] == 0 ? 0 : 1 / sums.weights[i];
    // As in softmax, there is no telling how several infinite scores share the weight.
    if (sums.maxima[i] == math::kInfinity && sums.weights[i] > one_weight) normaliser = math::kNan;
    statistics[i][0] = sums.maxima[i];
    statistics[i][1] = normaliser;
    for (std::int64_t j = 0; j < width; j += V::kLanes) {
      (V::load(sums.values[i] + j) * normaliser).store(means[i] + j);
    }
  }
  if (!in_place) {
    copy_matrix(output, row_major(means.data, kDType, means.stride), queries.count, width);
  }
}

// One thread's buffers, and the walk through a span.
template <typename T>
class Forward {
 public:
  Forward(const Problem& problem, std::int64_t span)
      : problem_(problem),
        staged_queries_(tile_queries(problem), problem.key_width),
        queries_(problem, span, problem.key_width),
        keys_(tile_keys(problem), problem.key_width, packs_keys(problem)),
        values_(tile_keys(problem), problem.value_width, packs_keys(problem)),
        scores_(tile_keys(problem), tile_queries(problem)),
        mask_(problem),
        dropout_(problem) {}

  void start(const Head& head, Range span) {
    span_ = span;
    next_ = nullptr;
    for (std::int64_t i = 0; i < span.count; i += kTileQueries) {
      const Range tile = span.part(i, kTileQueries);
      const Rows<T> rows = stage_rows(staged_queries_.rows(), head[kQuery].from(tile.first, 0),
                                      tile.count, problem_.key_width);
      queries_.set(i, rows, tile.count, problem_.scale);
    }
  }

  // Has the walk through the present span of `head` fetch its results' place, and then what the
  // next span starts with. `next` outlives that walk.
  void expect(const Head& head, const Head& next, Range span) {
    expect_rows(upcoming_, kOwnResults, head[kOutput], span_, problem_.value_width);
    expect_rows(upcoming_, kNextQueries, next[kQuery], span, problem_.key_width);
    next_ = &next;
  }

  // Sets `sums` to what the span takes from a stretch of keys.
  void attend(const Head& head, std::int64_t stretch, Sums<T> sums) {
    fill_rows<T>({sums.maxima, 0}, 1, span_.count, kNoScore<T>);
    fill_rows<T>({sums.weights, 0}, 1, span_.count, 0);
    fill_rows<T>(sums.values, span_.count, problem_.value_width, 0);
    const Range all = {.first = 0, .count = problem_.keys};
    const Range keys = causal_keys(problem_, span_, all.part(stretch * kStretchKeys, kStretchKeys));
    for (std::int64_t j = 0; j < keys.count; j += kTileKeys) {
      const Range block = keys.part(j, kTileKeys);
      keys_.start(head[kKey].from(block.first, 0));
      values_.start(head[kValue].from(block.first, 0));
      if (block.end() < keys.end()) {
        expect_keys(upcoming_, problem_, head, keys.part(j + kTileKeys, kTileKeys));
      } else if (next_ != nullptr) {
        expect_keys(upcoming_, problem_, *next_, all);
      }
      for (std::int64_t i = 0; i < span_.count; i += kTileQueries) {
        attend_tile(head, i, block, sums.from(i));
      }
    }
  }

 private:
  using V = math::Vec<T>;

  void attend_tile(const Head& head, std::int64_t offset, Range keys, Sums<T> sums) {
    const Range queries = span_.part(offset, kTileQueries);
    keys.count = mask_.start(head, queries, keys);
    if (keys.count == 0) return;
    const Rows<T> tile = scores_.rows();
    queries_.products(tile, offset, queries.count, keys_.first(keys.count), keys.count, upcoming_);
    mask_.apply(tile);
    const auto exp = Exponential<T>::for_weights(problem_);
    if (problem_.queries == 1) {
      exponentiate_lone(exp, tile, keys.count, sums);
    } else {
      for (std::int64_t i = 0; i < queries.count; i += V::kLanes) {
        exponentiate(exp, {tile.data + i, tile.stride}, keys.count, sums.from(i),
                     at_most(queries.count - i, V::kLanes));
      }
    }
    if (problem_.dropout_p > 0) {
      dropout_.draw(head, queries, keys);
      dropout_.apply(tile);
    }
    add_weighted<T>({.c = sums.values,
                     .a = Factors<T>::transposed(tile),
                     .b = values_.first(keys.count),
                     .rows = queries.count,
                     .width = problem_.value_width,
                     .depth = keys.count,
                     .upcoming = &upcoming_});
  }

  // Turns the scores of one vector of queries into weights, and brings `sums` to the same maximum.
  void exponentiate(const Exponential<T>& exp, Rows<T> column, std::int64_t keys, Sums<T> sums,
                    std::int64_t queries) const {
    const V maximum = largest(column, keys, V::load(sums.maxima));
    add_weights(sums, queries, maximum, to_weights(exp, column, keys, maximum));
  }

  // The same for a single query, as in decoding. Its keys share vectors.
  void exponentiate_lone(const Exponential<T>& exp, Rows<T> column, std::int64_t keys,
                         Sums<T> sums) const {
    alignas(kCacheLineBytes) T scores[kTileKeys];
    const Rows<T> packed = {scores, V::kLanes};
    const std::int64_t vectors = pieces_of(keys, V::kLanes);
    V(-math::kInfinity).store(packed[vectors - 1]);
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < keys; ++j) scores[j] = *column[j];
    const V maximum =
        reduce(largest(packed, vectors, *sums.maxima), [](auto a, auto b) { return max(a, b); });
    add_weights(sums, 1, maximum, reduce_sum(to_weights(exp, packed, vectors, maximum)));
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < keys; ++j) *column[j] = scores[j];
  }

  TESSERA_INLINE static V largest(Rows<T> column, std::int64_t keys, V before) {
    V even = before;
    V odd = max(V::load(column[keys - 1]), before);  // `max` drops a NaN on its left
    for (std::int64_t j = 0; j + 1 < keys; j += 2) {
      even = max(V::load(column[j]), even);
      odd = max(V::load(column[j + 1]), odd);
    }
    return max(even, odd);
  }

  // Returns their sum.
  TESSERA_INLINE static V to_weights(const Exponential<T>& exp, Rows<T> column, std::int64_t keys,
                                     V maximum) {
    const V offset = finite_offset(column, keys, maximum);
    return exp.of_column(column, keys, offset, [](V weight) { return weight; });
  }

  // Adds weights that come to `total`, and are relative to `maximum`.
  TESSERA_INLINE void add_weights(Sums<T> sums, std::int64_t queries, V maximum, V total) const {
    const V before = V::load(sums.maxima);
    const V earlier = V::load(sums.weights);
    const V shrink = Exponential<T>()(excess(before, maximum));
    maximum.store(sums.maxima);
    fma(earlier, shrink, total).store(sums.weights);
    if (all(earlier == 0) || all(shrink == 1)) return;
    const std::int64_t width = problem_.value_width;
    for (int lane = 0; lane < queries; ++lane) {
      T* const values = sums.values[lane];
      const V factor = shrink[lane];
      for (std::int64_t j = 0; j < width; j += V::kLanes) {
        weighted(V::load(values + j), factor).store(values + j);
      }
    }
  }

  const Problem& problem_;
  Buffer<T> staged_queries_;
  Probes<T> queries_;
  KeyRows<T> keys_;
  KeyRows<T> values_;
  Buffer<T> scores_;
  TileMask<T> mask_;
  TileDropout<T> dropout_;
  Range span_ = {};
  Upcoming upcoming_;
  const Head* next_ = nullptr;
};

// The cut of all queries into spans.
class Tasks {
 public:
  Tasks(const Problem& problem, Axes heads) : problem_(problem), heads_(heads) {
    const std::int64_t for_cache = pieces_of(problem.queries, longest_span(problem, 1));
    const std::int64_t threads = get_num_threads();
    const std::int64_t for_threads = pieces_of(kTasksPerThread * threads, heads.count());
    const std::int64_t tiles = pieces_of(pieces_of(problem.queries, kTileQueries),
                                         for_cache > for_threads ? for_cache : for_threads);
    span_ = at_most(tiles * kTileQueries, problem.queries);
    per_head_ = pieces_of(problem.queries, span_);
  }

  std::int64_t count() const { return heads_.count() * per_head_; }
  std::int64_t span() const { return span_; }
  Head head(std::int64_t task) const { return heads_.moved(problem_.first, task / per_head_); }

  // The last come first, since under a causal mask they take longest.
  Range queries(std::int64_t task) const {
    const Range all = {.first = 0, .count = problem_.queries};
    return all.part((per_head_ - 1 - task % per_head_) * span_, span_);
  }

  // Of one task with so many keys. A partial vector of queries costs about as much as a whole one.
  double cost(std::int64_t keys) const {
    return static_cast<double>(whole_vectors<float>(span_) * pair_cost(problem_)) *
           static_cast<double>(keys + 1);
  }

 private:
  const Problem& problem_;
  Axes heads_;
  std::int64_t span_ = 0;
  std::int64_t per_head_ = 0;
};

template <typename T>
void share_queries(const Problem& problem, const Tasks& tasks, std::int64_t stretches) {
  const std::int64_t grain = task_grain(tasks.count(), tasks.cost(problem.keys));
  parallel_for_evenly(tasks.count(), grain, [&](std::int64_t begin, std::int64_t end) {
    Forward<T> forward(problem, tasks.span());
    const SumsBuffer<T> sums(problem, tasks.span(), stretches > 1 ? 2 : 1);
    for (std::int64_t task = begin; task < end; ++task) {
      const Head head = tasks.head(task);
      const Range queries = tasks.queries(task);
      forward.start(head, queries);
      // A thread takes neighbouring chunks, so it will probably get the next task as well.
      const bool looks_ahead = packs_keys(problem) && task + 1 < tasks.count();
      const Head next = looks_ahead ? tasks.head(task + 1) : head;
      if (looks_ahead) forward.expect(head, next, tasks.queries(task + 1));
      forward.attend(head, 0, sums[0]);
      for (std::int64_t stretch = 1; stretch < stretches; ++stretch) {
        forward.attend(head, stretch, sums[1]);
        merge(problem, sums[0], sums[1], queries.count);
      }
      finish(problem, head, queries, sums[0]);
    }
  });
}

// The same arithmetic, for too few queries to keep the threads busy: each stretch is a task.
template <typename T>
void share_keys(const Problem& problem, const Tasks& tasks, std::int64_t stretches) {
  const SumsBuffer<T> sums(problem, tasks.span(), tasks.count() * stretches);
  parallel_for(tasks.count() * stretches, 1, [&](std::int64_t i, std::int64_t) {
    const Head head = tasks.head(i / stretches);
    Forward<T> forward(problem, tasks.span());
    forward.start(head, tasks.queries(i / stretches));
    forward.attend(head, i % stretches, sums[i]);
  });
  for (std::int64_t task = 0; task < tasks.count(); ++task) {
    const Range queries = tasks.queries(task);
    const Sums<T> total = sums[task * stretches];
    for (std::int64_t stretch = 1; stretch < stretches; ++stretch) {
      merge(problem, total, sums[task * stretches + stretch], queries.count);
    }
    finish(problem, tasks.head(task), queries, total);
  }
}

template <typename T>
void attend(const Problem& problem, Axes heads) {
  const Tasks tasks(problem, heads);
  const std::int64_t stretches = pieces_of(problem.keys, kStretchKeys);
  if (stretches > 1 && tasks.count() < get_num_threads()) {
    share_keys<T>(problem, tasks, stretches);
  } else {
    share_queries<T>(problem, tasks, stretches);
  }
}

}  // namespace

template <typename Isa>
void attend_cpu(Isa, const Problem& problem, Axes heads) {
  problem.dtype == DType::kFloat32 ? attend<float>(problem, heads) : attend<double>(problem, heads);
}

template void attend_cpu(ThisIsa, const Problem&, Axes);

}  // namespace tessera::internal::attention
