#include "tessera/jit/onnx/internal/size.h"

#include <algorithm>

#include "tessera/jit/onnx/internal/arithmetic.h"

namespace tessera::internal::onnx {
namespace {

Term term_of(const Size& size) { return size.is_fixed() ? Term(size.fixed()) : size.computed(); }

}  // namespace

Value Size::vector(Graph& graph) const { return is_fixed() ? graph.ints(fixed_) : computed_; }

Value Size::scalar(Graph& graph, DType dtype) const {
  if (is_fixed()) return graph.scalar(fixed_, dtype);
  return cast(node("Gather", {computed_, graph.scalar(0, DType::kInt64)}), dtype);
}

Size operator+(const Size& a, const Size& b) {
  if (are_fixed({a, b})) return a.fixed() + b.fixed();
  if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
  return Size(term_of(a) + term_of(b));
}

Size operator-(const Size& a, const Size& b) {
  if (are_fixed({a, b})) return a.fixed() - b.fixed();
  return b.is(0) ? a : Size(term_of(a) - term_of(b));
}

Size operator*(const Size& a, const Size& b) {
  if (are_fixed({a, b})) return a.fixed() * b.fixed();
  if (a.is(0) || b.is(0)) return 0;
  return a.is(1) ? b : Size(term_of(a) * term_of(b));
}

Size operator/(const Size& a, const Size& b) {
  if (b.is(1)) return a;
  const Size multiple = a - a % b;
  if (are_fixed({a, b})) return multiple.fixed() / b.fixed();
  return Size(term_of(multiple) / term_of(b));
}

Size operator%(const Size& a, const Size& b) {
  if (!are_fixed({a, b})) return Size(term_of(a) % term_of(b));
  const std::int64_t rest = a.fixed() % b.fixed();
  return rest < 0 ? rest + b.fixed() : rest;
}

Size min_size(const Size& a, const Size& b) {
  return are_fixed({a, b}) ? std::min(a.fixed(), b.fixed()) : Size(smaller(term_of(a), term_of(b)));
}

Size max_size(const Size& a, const Size& b) {
  return are_fixed({a, b}) ? std::max(a.fixed(), b.fixed()) : Size(larger(term_of(a), term_of(b)));
}

Size product(ListRef<Size> sizes) {
  Size fixed = 1;
  Size computed = 1;
  for (const Size& size : sizes) {
    Size& part = size.is_fixed() ? fixed : computed;
    part = part * size;
  }
  return computed * fixed;
}

bool are_fixed(ListRef<Size> sizes) { return std::ranges::all_of(sizes, &Size::is_fixed); }

Size to_size(Value x) { return Size(node("Reshape", {cast(x, DType::kInt64), x.graph().ints(1)})); }

Size extent(Value x, std::int64_t dim) {
  if (x.has_shape()) {
    if (dim < 0) dim += x.dim();
    if (x.shape()[dim] != kDynamic) return x.shape()[dim];
  }
  return Size(node("Gather", {node(DType::kInt64, "Shape", {x}), x.graph().ints(dim)}));
}

Sizes extents(Value x) { return extents(x, 0, x.dim()); }

Sizes extents(Value x, std::int64_t first, std::int64_t end) {
  Sizes sizes;
  for (std::int64_t d = first; d < end; ++d) sizes.push_back(extent(x, d));
  return sizes;
}

Sizes joined(std::initializer_list<Sizes> lists) {
  Sizes all;
  for (const Sizes& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Value to_value(Graph& graph, ListRef<Size> sizes) {
  Values pieces;
  Ints fixed;
  for (const Size& size : sizes) {
    if (size.is_fixed()) {
      fixed.push_back(size.fixed());
      continue;
    }
    if (!fixed.empty()) pieces.push_back(graph.ints(fixed));
    fixed.clear();
    pieces.push_back(size.computed());
  }
  if (!fixed.empty() || pieces.empty()) pieces.push_back(graph.ints(fixed));
  return pieces.size() == 1 ? pieces[0] : node("Concat", pieces, {{"axis", 0}});
}

}  // namespace tessera::internal::onnx
