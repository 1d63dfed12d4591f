// Each piece is a view with a node of its own. Those add into one gradient buffer, so there is
// nothing to gain from a shared node, and a piece can be written to like any other view.

#include <algorithm>
#include <new>
#include <vector>

#include "tessera/ops/select.h"
#include "tessera/ops/slice.h"
#include "tessera/ops/view/slicing.h"
#include "tessera/ops/view/split.gen.h"

namespace tessera::internal {
namespace {

// An empty dimension can be cut into any number of pieces, but they must fit in memory.
constexpr std::int64_t kMaxPieces = std::int64_t{1} << 28;

template <typename Piece>
std::vector<Tensor> pieces(std::int64_t count, const Piece& piece) {
  check(count <= kMaxPieces, "the result must have at most ", kMaxPieces, " pieces, got ", count);
  try {
    std::vector<Tensor> result;
    result.reserve(count);
    for (std::int64_t i = 0; i < count; ++i) result.push_back(piece(i));
    return result;
  } catch (const std::bad_alloc&) {
    fail("out of memory: cannot allocate ", count, " pieces");
  }
}

std::vector<Tensor> equal_pieces(const Tensor& input, std::int64_t dim, std::int64_t length,
                                 std::int64_t count) {
  return pieces(count,
                [&](std::int64_t i) { return slice(input, dim, i * length, (i + 1) * length); });
}

}  // namespace

std::vector<Tensor> split_composite(const Tensor& tensor, std::int64_t split_size_or_sections,
                                    std::int64_t dim) {
  const std::int64_t size = tensor.size(dim_to_cut(tensor, dim));
  check(split_size_or_sections >= std::min<std::int64_t>(size, 1),
        "split_size_or_sections must be positive, got ", split_size_or_sections);
  const std::int64_t length = std::min(split_size_or_sections, size);
  return equal_pieces(tensor, dim, length, size == 0 ? 1 : (size - 1) / length + 1);
}

std::vector<Tensor> split_composite(const Tensor& tensor, IntList split_size_or_sections,
                                    std::int64_t dim) {
  const IntList lengths = split_size_or_sections;
  const std::int64_t size = tensor.size(dim_to_cut(tensor, dim));
  std::int64_t left = size;
  for (const std::int64_t length : lengths) left = length < 0 || length > left ? -1 : left - length;
  check(left == 0, "split_size_or_sections must be sizes that add up to ", size, ", dim ", dim,
        " of shape ", tensor.sizes(), ", got ", lengths);
  std::int64_t end = 0;
  return pieces(std::ssize(lengths), [&](std::int64_t i) {
    end += lengths[i];
    return slice(tensor, dim, end - lengths[i], end);
  });
}

std::vector<Tensor> chunk_composite(const Tensor& input, std::int64_t chunks, std::int64_t dim) {
  const std::int64_t size = input.size(dim_to_cut(input, dim));
  check(chunks > 0, "chunks must be positive, got ", chunks);
  if (size == 0) return equal_pieces(input, dim, 0, chunks);
  return split_composite(input, (size - 1) / chunks + 1, dim);
}

std::vector<Tensor> unbind_composite(const Tensor& input, std::int64_t dim) {
  return pieces(input.size(dim_to_cut(input, dim)),
                [&](std::int64_t i) { return select(input, dim, i); });
}

}  // namespace tessera::internal
