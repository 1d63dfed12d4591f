// Each pass is a function of one vector of a row, which one of three loops runs: one that writes
// rows, one that sums along rows, and one that sums down columns. Sums start in T, in short chains,
// and go on in double. S is the type that the tensors hold.

#include "tessera/ops/normalization/tile_cpu.h"

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/ops/normalization/frame.h"
#include "tessera/ops/normalization/stored_cpu.h"

namespace tessera::internal::normalization {
namespace {

using math::Vec;

// Independent sums along a row, which hide the latency of an addition.
constexpr int kChains = 4;

// The most terms that are added one after another in T.
constexpr std::int64_t kRowChainLength = 32;
constexpr std::int64_t kColumnChainLength = 16;

constexpr int kVectorsPerLine = kCacheLineBytes / math::kVectorBytes;

// A coefficient of the elements of one row: one value, or one per column.
template <typename T, bool kVaries>
class Coefficient;

template <typename T>
class Coefficient<T, false> {
 public:
  Coefficient(const T* values, std::int64_t index) : value_(values[index]) {}
  Coefficient(const T* values, std::int64_t index, T absent)
      : value_(values == nullptr ? absent : values[index]) {}

  Vec<T> at(std::int64_t /*col*/, std::int64_t /*count*/) const { return value_; }
  Vec<T> at_or_absent(std::int64_t /*col*/, std::int64_t /*count*/) const { return value_; }

 private:
  Vec<T> value_;
};

template <typename T>
class Coefficient<T, true> {
 public:
  Coefficient(const T* values, std::int64_t index) : values_(values + index) {}
  Coefficient(const T* values, std::int64_t index, T absent)
      : absent_(absent), values_(values == nullptr ? nullptr : values + index) {}

  Vec<T> at(std::int64_t col, std::int64_t count) const {
    return Vec<T>::load(values_ + col, count);
  }
  Vec<T> at_or_absent(std::int64_t col, std::int64_t count) const {
    return values_ == nullptr ? absent_ : at(col, count);
  }

 private:
  Vec<T> absent_ = 0;
  const T* values_;
};

// The coefficients of one row of a tile. For columns, they are those of every row.
template <typename T, Lines kLines>
class RowView {
 public:
  using OfLine = Coefficient<T, kLines == Lines::kColumns>;
  using Parameter = Coefficient<T, kLines != Lines::kRows>;

  explicit RowView(const TileWork<T>& work)
      : work_(work), line_(kLines == Lines::kColumns ? work.first_col : work.first_row) {
    if (kLines == Lines::kWeightedRows && work.period > 1) {
      phase_ = (work.phase + line_) % work.period;
    }
  }

  void next_row() {
    if (kLines != Lines::kColumns) ++line_;
    if (kLines == Lines::kWeightedRows && ++phase_ == work_.period) phase_ = 0;
  }

  std::int64_t parameter_index() const {
    return kLines == Lines::kWeightedRows ? phase_ * work_.length + work_.first_col : line_;
  }

  OfLine of_line(const T* values) const { return {values, line_}; }
  Parameter weight() const { return {work_.weight, parameter_index(), 1}; }
  Parameter bias() const { return {work_.bias, parameter_index(), -0.0}; }  // keeps a zero's sign

  // A function from (col, count) to the frames there.
  auto frames() const {
    return [scale = of_line(work_.scale), pivot = of_line(work_.pivot), gain = of_line(work_.gain),
            shift = of_line(work_.shift)](std::int64_t col, std::int64_t count) {
      return Frame<Vec<T>>{scale.at(col, count), pivot.at(col, count), gain.at(col, count),
                           shift.at(col, count)};
    };
  }

 private:
  const TileWork<T>& work_;
  std::int64_t line_;
  std::int64_t phase_ = 0;
};

// One row of a tile in one tensor.
template <typename S>
class Row {
 public:
  Row(const TileRows& rows, std::int64_t row)
      : data_(static_cast<S*>(rows.data) + row * rows.stride), upcoming_(data_ + rows.ahead) {}

  Vec<Computed<S>> load(std::int64_t col, std::int64_t count) const {
    return load_stored(data_ + col, count);
  }

  void store(std::int64_t col, std::int64_t count, Vec<Computed<S>> values) const {
    store_stored(data_ + col, values, count);
  }

  using Line = Vec<Computed<S>>[kVectorsPerLine];

  void store(std::int64_t col, const Line& line) const { store_stored(data_ + col, line); }

  void stream(std::int64_t col, const Line& line) const {
#pragma GCC unroll 4
    for (int i = 0; i < kVectorsPerLine; ++i) line[i].stream(data_ + col + i * Vec<S>::kLanes);
  }

  void prefetch(std::int64_t col) const { __builtin_prefetch(upcoming_ + col, 0, 2); }

 private:
  S* data_;
  const S* upcoming_;
};

// Stores `compute(col, count)` over a row, which `compute` may read from. The rows of `sources` are
// prefetched from.
template <typename S, typename T, typename Compute, typename... Sources>
void write_row(const TileWork<T>& work, std::int64_t row, const Compute& compute,
               const Sources&... sources) {
  constexpr std::int64_t kLanes = Vec<T>::kLanes;
  constexpr std::int64_t kStep = kVectorsPerLine * kLanes;
  const Row<S> output(work.output, row);
  const std::int64_t cols = work.cols;
  const auto write_lines = [&](std::int64_t end, const auto& store) {
    for (std::int64_t col = 0; col < end; col += kStep) {
      (sources.prefetch(col), ...);
      Vec<T> line[kVectorsPerLine];
#pragma GCC unroll 4
      for (int i = 0; i < kVectorsPerLine; ++i) line[i] = compute(col + i * kLanes, kLanes);
      store(col, line);
    }
  };
  if (cols < kLanes) return output.store(0, cols, compute(0, cols));
  if constexpr (std::is_same_v<S, T>) {
    if (work.streams) {
      return write_lines(cols,
                         [&](std::int64_t col, const auto& line) { output.stream(col, line); });
    }
  }
  // The last vector may overlap the one before it, so it is computed before that is stored.
  const std::int64_t whole = cols / kStep * kStep;
  const Vec<T> last = whole < cols ? compute(cols - kLanes, kLanes) : 0;
  write_lines(whole, [&](std::int64_t col, const auto& line) { output.store(col, line); });
  if (whole == cols) return;
  for (std::int64_t col = whole; col < cols - kLanes; col += kLanes) {
    output.store(col, kLanes, compute(col, kLanes));
  }
  output.store(cols - kLanes, kLanes, last);
}

// What a vector adds to the two sums is `value` and `value * factor`.
template <typename T>
struct Term {
  Vec<T> value;
  Vec<T> factor;
};

template <typename T>
struct Sums {
  void add(const Term<T>& term) {
    values += term.value;
    products = fma(term.value, term.factor, products);
  }

  Sums operator+(const Sums& other) const {
    return {values + other.values, products + other.products};
  }

  Vec<T> values = 0;
  Vec<T> products = 0;
};

// Adds up the even lanes into lane 0, and the odd ones into lane 1.
template <typename V>
TESSERA_INLINE auto sum_alternate_lanes(V x) {
  if constexpr (V::kLanes == 2) {
    return x;
  } else {
    return sum_alternate_lanes(lower_half(x) + upper_half(x));
  }
}

// The sums of the lanes of `a` and of `b`, which share their shuffles, as lanes 0 and 1.
template <typename T, int N>
TESSERA_INLINE Vec<T, 2> reduce_sums(Vec<T, N> a, Vec<T, N> b) {
  return sum_alternate_lanes(shuffle(a, b, [](int i) { return i / 2 * 2 + i % 2 * N; }) +
                             shuffle(a, b, [](int i) { return i / 2 * 2 + i % 2 * N + 1; }));
}

// Adds `term(col, count)` along a row to its sums, and prefetches its output. If `kIsPure`, `term`
// changes nothing, and so may see an element twice.
template <typename S, bool kIsPure, typename T, typename TermAt>
void sum_row(const TileWork<T>& work, std::int64_t row, const TermAt& term) {
  using V = Vec<T>;
  const std::int64_t line = work.first_row + row;
  const Row<S> output(work.output, row);
  constexpr std::int64_t kStep = kChains * V::kLanes;
  const std::int64_t cols = work.cols;
  const auto add_up = [&](const Sums<T>& total) {
    const Vec<T, 2> both = reduce_sums(total.values, total.products);
    work.sums[line] += both[0];
    work.products[line] += both[1];
  };
  const auto last_term = [&](std::int64_t col, std::int64_t count) {
    const Term<T> last = term(col, count);
    const auto inside = V::first(count);
    return Term<T>{select(inside, last.value, 0), select(inside, last.factor, 0)};
  };
  if (cols < V::kLanes) {
    Sums<T> total;
    total.add(last_term(0, cols));
    return add_up(total);
  }
  if (kIsPure && cols < kStep) {  // one chain, whose last vector overlaps the one before it
    Sums<T> total;
    std::int64_t col = 0;
    for (; col + V::kLanes < cols; col += V::kLanes) total.add(term(col, V::kLanes));
    const Term<T> last = term(cols - V::kLanes, V::kLanes);
    const auto is_repeated = V::first(col + V::kLanes - cols);
    total.add({select(is_repeated, 0, last.value), select(is_repeated, 0, last.factor)});
    return add_up(total);
  }
  for (std::int64_t col = 0; col < cols;) {
    const std::int64_t limit = col + kRowChainLength * kStep;
    const std::int64_t end = limit < cols ? limit : cols;
    Sums<T> chains[kChains];
    for (; col + kStep <= end; col += kStep) {
#pragma GCC unroll 4
      for (int i = 0; i < kChains; ++i) {
        if (i % kVectorsPerLine == 0) output.prefetch(col + i * V::kLanes);
        chains[i].add(term(col + i * V::kLanes, V::kLanes));
      }
    }
    for (; col + V::kLanes <= end; col += V::kLanes) chains[0].add(term(col, V::kLanes));
    if (col < end) {
      chains[1].add(last_term(col, end - col));
      col = end;
    }
    add_up((chains[0] + chains[1]) + (chains[2] + chains[3]));
  }
}

template <typename T, int N>
void add_to(double* totals, Vec<T, N> values, std::int64_t count) {
  using D = Vec<double>;
  if constexpr (N == D::kLanes) {
    (D::load(totals, count) + math::convert<double>(values)).store(totals, count);
  } else if (count > D::kLanes) {
    add_to(totals, lower_half(values), D::kLanes);
    add_to(totals + D::kLanes, upper_half(values), count - D::kLanes);
  } else {
    add_to(totals, lower_half(values), count);
  }
}

// Adds down the columns. `terms_of(col, count)` is a function from a row to its term there.
template <typename T, typename TermsOf>
void sum_columns(const TileWork<T>& work, const TermsOf& terms_of) {
  constexpr std::int64_t kLanes = Vec<T>::kLanes;
  double* const sums = work.sums + work.first_col;
  double* const products = work.products + work.first_col;
  const std::int64_t cols = work.cols;
  for (std::int64_t begin = 0; begin < work.rows; begin += kColumnChainLength) {
    const std::int64_t limit = begin + kColumnChainLength;
    const std::int64_t end = limit < work.rows ? limit : work.rows;
    const auto sum_vector = [&](std::int64_t col, std::int64_t count) {
      const auto term = terms_of(col, count);
      Sums<T> chain;
      for (std::int64_t row = begin; row < end; ++row) chain.add(term(row));
      add_to(sums + col, chain.values, count);
      add_to(products + col, chain.products, count);
    };
    std::int64_t col = 0;
    for (; col + kLanes <= cols; col += kLanes) sum_vector(col, kLanes);
    if (col < cols) sum_vector(col, cols - col);
  }
}

// Each kernel copies its argument, which a store could otherwise change for all the compiler knows.

template <typename S, typename T = Computed<S>>
[[gnu::flatten]] void sum_row_deviations(const TileWork<T>& shared) {
  const TileWork<T> work = shared;
  for (std::int64_t row = 0; row < work.rows; ++row) {
    const std::int64_t line = work.first_row + row;
    const Row<S> input(work.input, row);
    const Vec<T> scale = work.scale[line];
    const Vec<T> pivot = work.pivot[line];
    sum_row<S, /*kIsPure=*/true>(work, row, [&](std::int64_t col, std::int64_t count) {
      const Vec<T> d = deviation(input.load(col, count), scale, pivot);
      return Term<T>{d, d};
    });
  }
}

template <typename S, typename T = Computed<S>>
[[gnu::flatten]] void sum_column_deviations(const TileWork<T>& shared) {
  const TileWork<T> work = shared;
  sum_columns(work, [&](std::int64_t col, std::int64_t count) {
    const Vec<T> scale = Vec<T>::load(work.scale + work.first_col + col, count);
    const Vec<T> pivot = Vec<T>::load(work.pivot + work.first_col + col, count);
    return [=, &work](std::int64_t row) {
      const Row<S> input(work.input, row);
      input.prefetch(col);
      const Vec<T> d = deviation(input.load(col, count), scale, pivot);
      return Term<T>{d, d};
    };
  });
}

template <typename S, Lines kLines, typename T = Computed<S>>
[[gnu::flatten]] void write_output(const TileWork<T>& shared) {
  const TileWork<T> work = shared;
  RowView<T, kLines> view(work);
  for (std::int64_t row = 0; row < work.rows; ++row, view.next_row()) {
    const Row<S> input(work.input, row);
    const auto frames = view.frames();
    const auto weight = view.weight();
    const auto bias = view.bias();
    const auto compute = [&](std::int64_t col, std::int64_t count) {
      return fma(frames(col, count).standardize(input.load(col, count)),
                 weight.at_or_absent(col, count), bias.at_or_absent(col, count));
    };
    write_row<S>(work, row, compute, input);
  }
}

template <typename S, Lines kLines, typename T = Computed<S>>
[[gnu::flatten]] void sum_row_gradients(const TileWork<T>& shared) {
  using V = Vec<T>;
  const TileWork<T> work = shared;
  RowView<T, kLines> view(work);
  for (std::int64_t row = 0; row < work.rows; ++row, view.next_row()) {
    const Row<S> input(work.input, row);
    const Row<S> grad(work.grad, row);
    const auto frames = view.frames();
    [[maybe_unused]] const auto weight = view.weight();
    [[maybe_unused]] const std::int64_t first = view.parameter_index();
    sum_row<S, /*kIsPure=*/kLines != Lines::kWeightedRows>(
        work, row, [&](std::int64_t col, std::int64_t count) {
          const V z = frames(col, count).standardize(input.load(col, count));
          V g = grad.load(col, count);
          if constexpr (kLines == Lines::kWeightedRows) {
            if (work.weight_grad != nullptr) {
              T* const total = work.weight_grad + first + col;
              fma(g, z, V::load(total, count)).store(total, count);
            }
            if (work.bias_grad != nullptr) {
              T* const total = work.bias_grad + first + col;
              (g + V::load(total, count)).store(total, count);
            }
            g *= weight.at_or_absent(col, count);
          }
          return Term<T>{g, z};
        });
  }
}

template <typename S, typename T = Computed<S>>
[[gnu::flatten]] void sum_column_gradients(const TileWork<T>& shared) {
  const TileWork<T> work = shared;
  const auto frames = RowView<T, Lines::kColumns>(work).frames();
  sum_columns(work, [&](std::int64_t col, std::int64_t count) {
    return [=, &work, frame = frames(col, count)](std::int64_t row) {
      const Row<S> input(work.input, row);
      const Row<S> grad(work.grad, row);
      input.prefetch(col);
      grad.prefetch(col);
      return Term<T>{grad.load(col, count), frame.standardize(input.load(col, count))};
    };
  });
}

template <typename S, Lines kLines, typename T = Computed<S>>
[[gnu::flatten]] void write_gradient(const TileWork<T>& shared) {
  const TileWork<T> work = shared;
  RowView<T, kLines> view(work);
  for (std::int64_t row = 0; row < work.rows; ++row, view.next_row()) {
    const Row<S> input(work.input, row);
    const Row<S> grad(work.grad, row);
    const auto frames = view.frames();
    const auto weight = view.weight();
    const auto mean_grad = view.of_line(work.mean_grad);
    const auto mean_product = view.of_line(work.mean_product);
    const auto compute = [&](std::int64_t col, std::int64_t count) {
      const Frame<Vec<T>> frame = frames(col, count);
      return frame.slope(frame.standardize(input.load(col, count)), grad.load(col, count),
                         weight.at_or_absent(col, count), mean_grad.at(col, count),
                         mean_product.at(col, count));
    };
    write_row<S>(work, row, compute, input, grad);
  }
}

template <typename S, Lines kLines>
TileKernels<Computed<S>> row_kernels(DType dtype) {
  return {dtype, sum_row_deviations<S>, write_output<S, kLines>, sum_row_gradients<S, kLines>,
          write_gradient<S, kLines>};
}

template <typename S>
TileKernels<Computed<S>> kernels_for(Lines lines) {
  constexpr DType kDType = dtype_of<S>();
  if (lines == Lines::kRows) return row_kernels<S, Lines::kRows>(kDType);
  if (lines == Lines::kWeightedRows) return row_kernels<S, Lines::kWeightedRows>(kDType);
  return {kDType, sum_column_deviations<S>, write_output<S, Lines::kColumns>,
          sum_column_gradients<S>, write_gradient<S, Lines::kColumns>};
}

}  // namespace

template <typename T, typename Isa>
TileKernels<T> tile_kernels_cpu(Isa, Lines lines, [[maybe_unused]] DType dtype) {
#ifdef __F16C__
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::kFloat16) return kernels_for<Float16>(lines);
    if (dtype == DType::kBFloat16) return kernels_for<BFloat16>(lines);
  }
#endif
  return kernels_for<T>(lines);
}

template TileKernels<float> tile_kernels_cpu<float>(ThisIsa, Lines, DType);
template TileKernels<double> tile_kernels_cpu<double>(ThisIsa, Lines, DType);

}  // namespace tessera::internal::normalization
