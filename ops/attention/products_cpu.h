// The matrix products of one tile. Only `cpu_srcs` include this.
//
// An element's terms are added in order, whichever part of a product it is in. The backward pass
// relies on that to get the very scores that the forward pass had.

#pragma once

#include <cstdint>

#include "tessera/ops/attention/rows_cpu.h"
#include "tessera/ops/linalg/gemm/lookahead_cpu.h"

namespace tessera::internal::attention {
inline namespace TESSERA_ISA {

// What a pass will read or write next, in the order in which it does. The rows of a head are short
// and far apart, so each register tile fetches a piece of these.
enum Slot : std::uint8_t {
  kNextKeys,
  kNextValues,
  kOwnGradKeys,
  kOwnGradValues,
  kOwnResults,
  kNextQueries,
  kNextGradOutputs,
  kNextOutputs,
  kSlots,
};
using Upcoming = matrix_product::Lookaheads<kSlots>;

// The left operand of a product, which is read an element at a time.
template <typename T>
struct Factors {
  TESSERA_INLINE static Factors of(Rows<T> rows) { return {rows.data, rows.stride, 1}; }
  TESSERA_INLINE static Factors transposed(Rows<T> rows) { return {rows.data, 1, rows.stride}; }

  const T* data;
  std::int64_t row_stride;
  std::int64_t col_stride;
};

template <typename T>
struct Product {
  Rows<T> c;     // [rows, width]
  Factors<T> a;  // [rows, depth]
  Rows<T> b;     // [depth, width]
  std::int64_t rows;
  std::int64_t width;
  std::int64_t depth;
  Upcoming* upcoming;
};

// c = a @ b.
template <typename T>
void multiply(const Product<T>& product);

// c += a @ b, where a zero in `a` adds nothing, even if it meets an infinity or NaN in `b`.
template <typename T>
void add_weighted(const Product<T>& product);

template <typename T>
struct Dots {
  Rows<T> to;           // [row_count, probe_count]
  Rows<double> probes;  // [probe_count, width]
  Rows<T> rows;         // [row_count, width]
  std::int64_t probe_count;
  std::int64_t row_count;
  std::int64_t width;
};

// to = rows @ probes^T, for a few probes. The sums are in double, and are rounded once.
template <typename T>
void dot_rows(const Dots<T>& dots);

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::attention
