// Elements become 32-bit keys, the keys are ordered, and the elements are fetched in that order. So
// only the first and the last step depend on the dtype. If just the start of a line is wanted, most
// of its keys are dropped before the rest are ordered.

#include "tessera/ops/sequence/sort_lines.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/threads.h"
#include "tessera/ops/lines/block_memory.h"
#include "tessera/ops/lines/line_loop.h"
#include "tessera/ops/sequence/key_order.h"
#include "tessera/ops/sequence/keys_cpu.h"
#include "tessera/ops/sequence/refine_order.h"
#include "tessera/ops/sequence/sort_gpu.h"

namespace tessera::internal {
namespace {

// The keys, elements and indices of a block of this size stay in the first-level cache.
constexpr std::int64_t kBlockElements = 1024;

// Lines with a stride are copied this many at a time, to use whole cache lines, unless the copy
// would then be larger than the second size.
constexpr std::int64_t kLineGroup = 16;
constexpr std::int64_t kMaxCopiedElements = 256 << 10;

// Ordering a shorter line costs less than finding out which of its keys to drop.
constexpr std::int64_t kMinSelected = 64;

// Threads share the selection from a long line in pieces, each of which yields `wanted` keys. A
// piece is at least this many times as long.
constexpr std::int64_t kPieceRatio = 16;

// An element costs as much as copying this many, when it is sorted and when it is mostly dropped.
constexpr std::int64_t kSortCost = 16;
constexpr std::int64_t kSelectCost = 2;

// Some lines, each contiguous and directly after the one before.
struct Rows {
  Rows from(std::int64_t line) const {
    return {data ? data + line * length * size_of(dtype) : nullptr, dtype, length};
  }
  StridedMatrix matrix() const { return row_major(data, dtype, length); }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  std::byte* data;  // null for an operand that is absent
  DType dtype;
  std::int64_t length;
};

Rows new_rows(DType dtype, std::int64_t lines, std::int64_t length, BlockMemory& memory) {
  return {memory.take<std::byte>(lines * length * size_of(dtype)), dtype, length};
}

// The memory of `matrix` if that is in rows, and otherwise room for a copy.
Rows rows_for(const StridedMatrix& matrix, std::int64_t lines, std::int64_t length,
              BlockMemory& memory) {
  if (!matrix.data || (matrix.col_stride == 1 && (lines == 1 || matrix.row_stride == length))) {
    return {static_cast<std::byte*>(matrix.data), matrix.dtype, length};
  }
  return new_rows(matrix.dtype, lines, length, memory);
}

template <int kSize>
void fetch_as(Rows to, Rows from, Rows order, std::int64_t lines) {
  const std::int64_t count = to.length;
  parallel_for(count, kSortGrain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t line = 0; line < lines; ++line) {
      std::byte* const target = to.data + line * count * kSize;
      const std::byte* const source = from.data + line * from.length * kSize;
      const std::int64_t* const indices = order.as<std::int64_t>() + line * order.length;
      for (std::int64_t i = begin; i < end; ++i) {
        std::memcpy(target + i * kSize, source + indices[i] * kSize, kSize);
      }
    }
  });
}

// Fills each row of `to` with the elements that the start of that row of `order` names.
void fetch(Rows to, Rows from, Rows order, std::int64_t lines) {
  visit_dtype(to.dtype, [&]<typename T>(T) { fetch_as<sizeof(T)>(to, from, order, lines); });
}

// An int64 drops only as many bits as it must, which is mostly none.
int bits_to_drop(Rows input, std::int64_t count) {
  if (input.dtype != DType::kInt64) return input.dtype == DType::kFloat64 ? 32 : 0;
  std::atomic<std::uint64_t> bits = 0;
  parallel_for(count, kSortGrain, [&](std::int64_t begin, std::int64_t end) {
    bits |= with_isa([&](auto isa) {
      return significant_bits_cpu(isa, input.as<std::int64_t>() + begin, end - begin);
    });
  });
  return std::max(std::bit_width(bits.load()) - 31, 0);
}

// Returns whether all keys drop the same bits, as those of copies of one number and of small whole
// numbers in float64 do.
bool make_keys(std::int32_t* keys, Rows input, std::int64_t count, KeyFormat format) {
  std::atomic<bool> drop_the_same = true;
  parallel_for(count, kSortGrain, [&](std::int64_t begin, std::int64_t end) {
    const bool is_same = with_isa([&](auto isa) {
      return make_keys_cpu(isa, keys, input.data, input.dtype, begin, end, format);
    });
    if (!is_same) drop_the_same.store(false, std::memory_order_relaxed);
  });
  return drop_the_same;
}

struct Lines {
  Lines only(std::int64_t line) const {
    return {values.from(line), indices.from(line), input.from(line), 1, format, is_exact};
  }

  Rows values;
  Rows indices;
  Rows input;
  std::int64_t count;
  KeyFormat format;
  bool is_exact = true;  // whether equal keys mean equal elements
};

// Writes the results, from the indices of the leading elements in the order of their keys.
void finish(const Lines& lines, Rows order) {
  const bool is_final = order.length == lines.indices.length;
  const bool fetches_once = is_final && lines.values.data != nullptr && !lines.is_exact;
  if (!lines.is_exact) {
    BlockMemory memory;
    const Rows sorted = fetches_once
                            ? lines.values
                            : new_rows(lines.input.dtype, lines.count, order.length, memory);
    fetch(sorted, lines.input, order, lines.count);
    for (std::int64_t line = 0; line < lines.count; ++line) {
      auto* const indices = order.from(line).as<std::int64_t>();
      if (sorted.dtype == DType::kFloat64) {
        refine_order(sorted.from(line).as<double>(), indices, order.length, lines.format);
      } else {
        refine_order(sorted.from(line).as<std::int64_t>(), indices, order.length, lines.format);
      }
    }
  }
  if (lines.values.data && !fetches_once) fetch(lines.values, lines.input, order, lines.count);
  if (order.data == lines.indices.data) return;
  for (std::int64_t line = 0; line < lines.count; ++line) {
    const std::int64_t* const from = order.from(line).as<std::int64_t>();
    std::copy_n(from, lines.indices.length, lines.indices.from(line).as<std::int64_t>());
  }
}

void order_all(const Lines& lines, const std::int32_t* keys) {
  const std::int64_t length = lines.input.length;
  BlockMemory memory;
  const Rows order = lines.indices.length == length
                         ? lines.indices
                         : new_rows(DType::kInt64, lines.count, length, memory);
  order_keys(order.as<std::int64_t>(), keys, lines.count, length);
  finish(lines, order);
}

// Equal keys of 64-bit elements are all selected, since their dropped bits may differ. But only the
// first `wanted` copies of one element can count. This drops the others of the first element with
// the largest key, and returns how many are left.
std::int64_t drop_copies(const std::uint64_t* elements, std::int32_t* keys, std::int64_t* positions,
                         std::int64_t count, std::int64_t wanted) {
  const KeyRange range = with_isa([&](auto isa) { return key_range_cpu(isa, keys, count); });
  const std::int64_t first = std::find(keys, keys + count, range.high) - keys;
  const auto bits_at = [&](std::int64_t i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, elements + positions[i], sizeof(bits));
    return bits;
  };
  const std::uint64_t common = bits_at(first);
  std::int64_t kept = first;
  for (std::int64_t i = first, copies = 0; i < count; ++i) {
    if (bits_at(i) == common && ++copies > wanted) continue;
    keys[kept] = keys[i];
    positions[kept++] = positions[i];
  }
  return kept;
}

// For a single line.
void order_first(const Lines& line, std::int32_t* keys, bool sorted) {
  const std::int64_t length = line.input.length;
  const std::int64_t wanted = line.indices.length;
  const std::int64_t pieces =
      std::max<std::int64_t>(length / std::max(kSortGrain, kPieceRatio * wanted), 1);
  const std::int64_t piece_length = length / pieces;  // the last also takes the remainder
  BlockMemory memory;
  auto* const taken = memory.take<std::int64_t>(pieces);
  auto* const positions = memory.take<std::int64_t>(length);
  auto* const scratch = memory.take<std::int32_t>(pieces * selection_groups(wanted));
  parallel_for(pieces, 1, [&](std::int64_t piece, std::int64_t) {
    const std::int64_t begin = piece * piece_length;
    const KeySelection selection = {.keys = keys + begin,
                                    .count = piece + 1 < pieces ? piece_length : length - begin,
                                    .wanted = wanted,
                                    .keep_ties = !line.is_exact,
                                    .first_position = begin,
                                    .positions = positions + begin,
                                    .scratch = scratch + piece * selection_groups(wanted)};
    taken[piece] = with_isa([&](auto isa) { return select_smallest_cpu(isa, selection); });
  });
  std::int64_t count = taken[0];
  for (std::int64_t piece = 1; piece < pieces; count += taken[piece++]) {
    std::memmove(keys + count, keys + piece * piece_length, taken[piece] * sizeof(*keys));
    std::memmove(positions + count, positions + piece * piece_length,
                 taken[piece] * sizeof(*positions));
  }

  if (!line.is_exact && count > 2 * wanted) {
    count = drop_copies(line.input.as<std::uint64_t>(), keys, positions, count, wanted);
  }
  if (!sorted && wanted >= kMinSelected && line.is_exact) {
    with_isa([&](auto isa) { keep_smallest_cpu(isa, positions, keys, count, wanted); });
    return finish(line, {reinterpret_cast<std::byte*>(positions), DType::kInt64, wanted});
  }
  const Rows order = new_rows(DType::kInt64, 1, count, memory);
  auto* const indices = order.as<std::int64_t>();
  order_keys(indices, keys, 1, count);
  for (std::int64_t i = 0; i < count; ++i) indices[i] = positions[indices[i]];
  finish(line, order);
}

bool is_worth_selecting(std::int64_t length, std::int64_t wanted, SortOrder order) {
  const bool drops_enough = wanted <= length / 2 || (!order.sorted && wanted >= kMinSelected);
  return length >= kMinSelected && length <= INT32_MAX && drops_enough;
}

void sort_block(const LineLoop::Block& block, std::int64_t length, std::int64_t wanted,
                SortOrder order) {
  const StridedMatrix& input = block.operands[0];
  const StridedMatrix& values = block.operands[1];
  const StridedMatrix& indices = block.operands[2];
  const std::int64_t count = block.lines * length;
  BlockMemory memory;
  Lines lines = {.values = rows_for(values, block.lines, wanted, memory),
                 .indices = rows_for(indices, block.lines, wanted, memory),
                 .input = rows_for(input, block.lines, length, memory),
                 .count = block.lines,
                 .format = {.descending = order.descending}};
  if (lines.input.data != input.data) copy_matrix(lines.input.matrix(), input, block.lines, length);
  lines.format.dropped_bits = bits_to_drop(lines.input, count);

  // A sort writes the values last, so their memory can hold the keys until then. A selection writes
  // those of each line while later lines still need their keys.
  const bool selects = is_worth_selecting(length, wanted, order);
  const bool borrows =
      !selects && values.data != nullptr && wanted == length && size_of(values.dtype) >= 4;
  auto* const keys = borrows ? lines.values.as<std::int32_t>() : memory.take<std::int32_t>(count);
  lines.is_exact = make_keys(keys, lines.input, count, lines.format);
  if (wanted == 1 && length <= kSortGrain && lines.is_exact) {
    with_isa([&](auto isa) {
      find_smallest_cpu(isa, lines.indices.as<std::int64_t>(), keys, block.lines, length);
    });
    finish(lines, lines.indices);
  } else if (selects) {
    for (std::int64_t i = 0; i < block.lines; ++i) {
      order_first(lines.only(i), keys + i * length, order.sorted);
    }
  } else {
    order_all(lines, keys);
  }

  if (lines.values.data != values.data) {
    copy_matrix(values, lines.values.matrix(), block.lines, wanted);
  }
  if (lines.indices.data != indices.data) {
    copy_matrix(indices, lines.indices.matrix(), block.lines, wanted);
  }
}

}  // namespace

void sort_lines(const Tensor& values, const Tensor& indices, const Tensor& input, std::int64_t dim,
                SortOrder order) {
  if (indices.numel() == 0) return;
  if (input.is_cuda()) return cuda::order_lines(values, indices, input, dim, order.descending);
  const std::int64_t length = line_length(input, dim);
  if (length == 1) {
    if (values.defined()) copy_elements(values, input);
    return fill_elements(indices, 0);
  }
  const LineLoop loop({&input, &values, &indices}, dim);
  const std::int64_t wanted = line_length(indices, dim);
  std::int64_t height = kBlockElements / length;
  if (loop.side_by_side()) {
    height = std::max(height, std::min(kLineGroup, kMaxCopiedElements / length));
  }
  height = std::clamp<std::int64_t>(height, 1, loop.lines_per_plane());

  // Threads do best with a line each, in their own cache. They share a line only if they must.
  const std::int64_t blocks = loop.blocks(height);
  const std::int64_t cost = is_worth_selecting(length, wanted, order) ? kSelectCost : kSortCost;
  const bool share_lines = blocks < get_num_threads() && length / kSortGrain > blocks;
  loop.for_each_block(
      height, share_lines ? blocks : grain_for(cost * height * length),
      [&](const LineLoop::Block& block) { sort_block(block, length, wanted, order); });
}

}  // namespace tessera::internal
