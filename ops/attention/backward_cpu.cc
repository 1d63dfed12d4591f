// The backward pass. Each tile recomputes its weights P from the statistics, and then
//
//   dV += P^T dO      dS = P * (dO V^T - sum(dO * O))      dQ += scale dS K      dK += scale dS^T Q
//
// A span of queries stays in the second-level cache with its part of dQ while blocks of keys pass
// by, each with its part of dK and dV. kernels_cpu.h says how the threads keep apart.

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/ops/attention/kernels_cpu.h"
#include "tessera/ops/attention/products_cpu.h"
#include "tessera/ops/attention/rows_cpu.h"
#include "tessera/ops/attention/tile_cpu.h"

namespace tessera::internal::attention {
namespace {

// A query has its row of Q and of dO, both also as columns, and its row of dQ.
constexpr std::int64_t kCopiesPerQuery = 2;

// Five products, where the forward pass has two.
constexpr double kRelativeCost = 2.5;

// One thread's buffers, and the walk through a rectangle of queries and keys.
template <typename T>
class Backward {
 public:
  explicit Backward(const Problem& problem)
      : problem_(problem),
        needs_slopes_(problem.first.has(kGradQuery) || problem.first.has(kGradKey) ||
                      problem.first.has(kGradMask)),
        longest_span_(at_most(longest_span(problem, kCopiesPerQuery), problem.queries)),
        query_rows_(longest_span_, problem.key_width),
        grad_rows_(longest_span_, problem.value_width),
        queries_(problem, longest_span_, problem.key_width),
        grads_(problem, longest_span_, problem.value_width),
        scalars_(kScalars, longest_span_),
        staged_outputs_(tile_queries(problem), problem.value_width),
        output_columns_(problem.value_width, tile_queries(problem)),
        keys_(tile_keys(problem), problem.key_width, packs_keys(problem)),
        values_(tile_keys(problem), problem.value_width, packs_keys(problem)),
        weights_(tile_keys(problem), tile_queries(problem)),
        slopes_(tile_keys(problem), tile_queries(problem)),
        grad_queries_(longest_span_, problem.key_width),
        grad_keys_(tile_keys(problem), problem.key_width),
        grad_values_(tile_keys(problem), problem.value_width),
        grad_mask_(problem.first.has(kGradMask) ? tile_queries(problem) : 0, tile_keys(problem)),
        mask_(problem),
        dropout_(problem) {}

  // The next call will probably be for the same queries and keys of `next`, if that is not null.
  void add_gradients(const Head& head, Range queries, Range keys, const Head* next) {
    for (std::int64_t i = 0; i < queries.count; i += longest_span_) {
      span_ = queries.part(i, longest_span_);
      const Range seen = causal_keys(problem_, span_, keys);
      if (seen.count <= 0) continue;
      load_span(head);
      const bool is_last = span_.end() == queries.end();
      const Head* const following = is_last ? next : &head;
      expect_span(head, following, queries.part(is_last ? 0 : i + longest_span_, longest_span_));
      for (std::int64_t j = 0; j < seen.count; j += kStretchKeys) {
        add_stretch(head, seen.part(j, kStretchKeys), following, keys);
      }
    }
  }

 private:
  using V = math::Vec<T>;

  // The rows of `scalars_`, each with an element per query.
  enum Scalars : std::uint8_t { kMaxima, kNormalisers, kMeanSlopes, kScalars };

  T scale() const { return static_cast<T>(problem_.scale); }

  void load_span(const Head& head) {
    const Rows<T> statistics = rows_in_place<T>(head[kStatistics]).from(span_.first);
    for (std::int64_t i = 0; i < whole_vectors<T>(span_.count); ++i) {
      scalars_[kMaxima][i] = i < span_.count ? statistics[i][0] : 0;
      scalars_[kNormalisers][i] = i < span_.count ? statistics[i][1] : 0;
    }
    for (std::int64_t i = 0; i < span_.count; i += kTileQueries) {
      const auto [first, count] = span_.part(i, kTileQueries);
      const Rows<T> queries = query_rows_.rows().from(i);
      const Rows<T> grads = grad_rows_.rows().from(i);
      pack_rows(queries, head[kQuery].from(first, 0), count, problem_.key_width);
      pack_rows(grads, head[kGradOutput].from(first, 0), count, problem_.value_width);
      queries_.set(i, queries, count, problem_.scale);
      if (!needs_slopes_) continue;
      grads_.set(i, grads, count);
      const Rows<T> outputs = stage_rows(staged_outputs_.rows(), head[kOutput].from(first, 0),
                                         count, problem_.value_width);
      grads_.own_products(scalars_[kMeanSlopes] + i, i, count, outputs, output_columns_.rows());
    }
  }

  void expect_span(const Head& head, const Head* next, Range span) {
    if (!packs_keys(problem_)) return;
    expect_rows(upcoming_, kOwnResults, head[kGradQuery], span_, problem_.key_width);
    if (next == nullptr) return;
    expect_rows(upcoming_, kNextQueries, (*next)[kQuery], span, problem_.key_width);
    expect_rows(upcoming_, kNextGradOutputs, (*next)[kGradOutput], span, problem_.value_width);
    expect_rows(upcoming_, kNextOutputs, (*next)[kOutput], span, problem_.value_width);
  }

  // The last block fetches the first of `next_keys`.
  void add_stretch(const Head& head, Range keys, const Head* next, Range next_keys) {
    const Rows<T> sums = grad_queries_.rows();
    if (head.has(kGradQuery)) fill_rows<T>(sums, span_.count, problem_.key_width, 0);
    for (std::int64_t j = 0; j < keys.count; j += kTileKeys) {
      if (j + kTileKeys < keys.count) {
        expect_keys(upcoming_, problem_, head, keys.part(j + kTileKeys, kTileKeys));
      } else if (next != nullptr) {
        expect_keys(upcoming_, problem_, *next, next_keys);
      }
      add_block(head, keys.part(j, kTileKeys));
    }
    if (head.has(kGradQuery)) {
      add_rows(head[kGradQuery].from(span_.first, 0), sums, span_.count, problem_.key_width,
               scale());
    }
  }

  void add_block(const Head& head, Range keys) {
    keys_.start(head[kKey].from(keys.first, 0));
    values_.start(head[kValue].from(keys.first, 0));
    if (packs_keys(problem_)) {
      expect_rows(upcoming_, kOwnGradKeys, head[kGradKey], keys, problem_.key_width);
      expect_rows(upcoming_, kOwnGradValues, head[kGradValue], keys, problem_.value_width);
    }
    std::int64_t seen = 0;  // the keys whose sums are under way
    for (std::int64_t i = 0; i < span_.count; i += kTileQueries) {
      const std::int64_t count = mask_.start(head, span_.part(i, kTileQueries), keys);
      if (count > seen) {
        fill_rows<T>(grad_keys_.rows().from(seen), count - seen, problem_.key_width, 0);
        fill_rows<T>(grad_values_.rows().from(seen), count - seen, problem_.value_width, 0);
        seen = count;
      }
      if (count > 0) add_tile(head, i, keys.part(0, count));
    }
    if (head.has(kGradKey)) {
      add_rows(head[kGradKey].from(keys.first, 0), grad_keys_.rows(), seen, problem_.key_width,
               scale());
    }
    if (head.has(kGradValue)) {
      add_rows(head[kGradValue].from(keys.first, 0), grad_values_.rows(), seen,
               problem_.value_width);
    }
  }

  void add_tile(const Head& head, std::int64_t offset, Range keys) {
    const Range queries = span_.part(offset, kTileQueries);
    const Rows<T> weights = weights_.rows();
    const Rows<T> slopes = slopes_.rows();
    queries_.products(weights, offset, queries.count, keys_.first(keys.count), keys.count,
                      upcoming_);
    mask_.apply(weights);
    normalise(offset, queries.count, keys.count);
    const bool drops = problem_.dropout_p > 0;
    if (drops) dropout_.draw(head, queries, keys);
    if (needs_slopes_) {
      grads_.products(slopes, offset, queries.count, values_.first(keys.count), keys.count,
                      upcoming_);
      if (drops) dropout_.apply(slopes);
      pass_through_softmax(offset, queries.count, keys.count);
    }

    const auto add_over_queries = [&](Rows<T> sums, Rows<T> tile, Rows<T> rows,
                                      std::int64_t width) {
      add_weighted<T>({.c = sums,
                       .a = Factors<T>::of(tile),
                       .b = rows.from(offset),
                       .rows = keys.count,
                       .width = width,
                       .depth = queries.count,
                       .upcoming = &upcoming_});
    };
    if (head.has(kGradValue)) {
      if (drops) dropout_.apply(weights);
      add_over_queries(grad_values_.rows(), weights, grad_rows_.rows(), problem_.value_width);
    }
    if (head.has(kGradKey)) {
      add_over_queries(grad_keys_.rows(), slopes, query_rows_.rows(), problem_.key_width);
    }
    if (head.has(kGradQuery)) {
      add_weighted<T>({.c = grad_queries_.rows().from(offset),
                       .a = Factors<T>::transposed(slopes),
                       .b = keys_.first(keys.count),
                       .rows = queries.count,
                       .width = problem_.key_width,
                       .depth = keys.count,
                       .upcoming = &upcoming_});
    }
    if (head.has(kGradMask)) {
      transpose_rows(grad_mask_.rows(), slopes, keys.count, queries.count);
      add_rows(head[kGradMask].from(queries.first, keys.first), grad_mask_.rows(), queries.count,
               keys.count);
    }
  }

  // Turns the scores in `weights_` into weights.
  void normalise(std::int64_t offset, std::int64_t queries, std::int64_t keys) const {
    const auto exp = Exponential<T>::for_weights(problem_);
    const Rows<T> tile = weights_.rows();
    for (std::int64_t i = 0; i < queries; i += V::kLanes) {
      const Rows<T> column = {tile.data + i, tile.stride};
      const V maximum = finite_offset(column, keys, V::load(scalars_[kMaxima] + offset + i));
      const V normaliser = V::load(scalars_[kNormalisers] + offset + i);
      exp.of_column(column, keys, maximum, [&](V weight) { return weight * normaliser; });
    }
  }

  // Turns the gradients of the weights in `slopes_` into those of the scores.
  void pass_through_softmax(std::int64_t offset, std::int64_t queries, std::int64_t keys) const {
    const Rows<T> weights = weights_.rows();
    const Rows<T> slopes = slopes_.rows();
    for (std::int64_t i = 0; i < queries; i += V::kLanes) {
      const V mean = V::load(scalars_[kMeanSlopes] + offset + i);
      for (std::int64_t j = 0; j < keys; ++j) {
        weighted(V::load(slopes[j] + i) - mean, V::load(weights[j] + i)).store(slopes[j] + i);
      }
    }
  }

  const Problem& problem_;
  bool needs_slopes_;
  std::int64_t longest_span_;
  Buffer<T> query_rows_;
  Buffer<T> grad_rows_;
  Probes<T> queries_;
  Probes<T> grads_;
  Buffer<T> scalars_;
  Buffer<T> staged_outputs_;
  Buffer<T> output_columns_;
  KeyRows<T> keys_;
  KeyRows<T> values_;
  Buffer<T> weights_;
  Buffer<T> slopes_;
  Buffer<T> grad_queries_;
  Buffer<T> grad_keys_;
  Buffer<T> grad_values_;
  Buffer<T> grad_mask_;
  TileMask<T> mask_;
  TileDropout<T> dropout_;
  Range span_ = {};
  Upcoming upcoming_;
};

// Part i of `whole`, which is cut at multiples of `unit`.
Range part_of(Range whole, std::int64_t unit, std::int64_t parts, std::int64_t i) {
  const std::int64_t units = pieces_of(whole.count, unit);
  const std::int64_t first = units * i / parts;
  return whole.part(first * unit, (units * (i + 1) / parts - first) * unit);
}

template <typename T>
void run_task(Backward<T>& backward, const Problem& problem, const Schedule& schedule,
              std::int64_t round, std::int64_t task) {
  constexpr std::int64_t kKeyUnit = kCacheLineBytes / sizeof(float);
  const auto& [apart, sharing, runs, parts] = schedule;
  const auto own_run = [&](Runs::Of items, std::int64_t count, std::int64_t unit) {
    const Range all = {.first = 0, .count = count};
    return runs.of == items ? part_of(all, unit, runs.count, task / parts % runs.count) : all;
  };
  const Range heads = own_run(Runs::kHeads, sharing.count(), 1);
  const Range queries = part_of(own_run(Runs::kQueries, problem.queries, kTileQueries),
                                kTileQueries, parts, task % parts);
  const Range keys = part_of(own_run(Runs::kKeys, problem.keys, kKeyUnit), kKeyUnit, parts,
                             (task + round) % parts);
  const Head first = apart.moved(problem.first, task / parts);
  // A thread takes neighbouring chunks, so it will probably get the next task as well.
  const bool looks_ahead =
      packs_keys(problem) && parts == 1 && runs.count == 1 && task + 1 < apart.count();
  for (std::int64_t i = heads.first; i < heads.end(); ++i) {
    const Head head = sharing.moved(first, i);
    if (looks_ahead) {
      const Head next =
          i + 1 < heads.end() ? sharing.moved(first, i + 1) : apart.moved(problem.first, task + 1);
      backward.add_gradients(head, queries, keys, &next);
    } else {
      backward.add_gradients(head, queries, keys, nullptr);
    }
  }
}

template <typename T>
void add_gradients(const Problem& problem, const Schedule& schedule) {
  const std::int64_t tasks = schedule.apart.count() * schedule.parts;
  const double pairs = static_cast<double>(schedule.sharing.count()) *
                       static_cast<double>(whole_vectors<T>(problem.queries)) *
                       static_cast<double>(problem.keys);
  const double cost = kRelativeCost * pairs * static_cast<double>(pair_cost(problem)) /
                      static_cast<double>(schedule.runs.count * schedule.parts * schedule.parts);
  for (std::int64_t round = 0; round < schedule.parts; ++round) {
    parallel_for_evenly(tasks, task_grain(tasks, cost), [&](std::int64_t begin, std::int64_t end) {
      Backward<T> backward(problem);
      for (std::int64_t task = begin; task < end; ++task) {
        run_task(backward, problem, schedule, round, task);
      }
    });
  }
}

}  // namespace

template <typename Isa>
void add_gradients_cpu(Isa, const Problem& problem, const Schedule& schedule) {
  problem.dtype == DType::kFloat32 ? add_gradients<float>(problem, schedule)
                                   : add_gradients<double>(problem, schedule);
}

template void add_gradients_cpu(ThisIsa, const Problem&, const Schedule&);

}  // namespace tessera::internal::attention
