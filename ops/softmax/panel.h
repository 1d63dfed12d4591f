// Lines as the kernels of this family take them: in the dtype of the arithmetic, and with either
// the elements of a line or the lines next to each other.

#pragma once

#include <cstdint>

namespace tessera::internal {

// Arrays with an element per line have room for this many, so kernels may use whole vectors there.
inline constexpr std::int64_t kMaxPanelLines = 1024;

template <typename T>
struct PanelRows {
  T* data = nullptr;  // null for an operand that is absent
  std::int64_t stride = 0;
  const T* next = nullptr;  // the memory to prefetch in step with `data`
};

template <typename T>
struct Panel {
  // If so, a row holds one element of each line. Otherwise it holds a line.
  bool side_by_side = false;
  std::int64_t lines = 0;
  // The panel holds the elements [start, start + length) of each line.
  std::int64_t start = 0;
  std::int64_t length = 0;
  PanelRows<T> output;
  PanelRows<T> input;
  PanelRows<T> other;
  // If present, it takes the results, around the cache, and `output` is a buffer for the passes
  // before. Its rows are whole cache lines.
  PanelRows<T> streamed;
};

}  // namespace tessera::internal
