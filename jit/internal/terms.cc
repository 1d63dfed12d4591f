#include "tessera/jit/internal/terms.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "tessera/core/internal/tile.h"

namespace tessera::internal::jit {

std::string_view Term::name() const {
  const std::string_view name = op->name;
  return op->is_in_place && name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

std::int64_t Term::cost() const {
  constexpr std::int64_t kDropoutCost = 3;  // a coin, and a product
  if (kind == Kind::kApply) return op->pointwise->kernel(compute).cost;
  return kind == Kind::kDropout ? kDropoutCost : 1;
}

bool Term::is_costly() const {
  constexpr std::int64_t kCostlyOperator = 3;
  return cost() >= kCostlyOperator;
}

int Terms::add(Term term) {
  const auto [entry, is_new] = numbers_.try_emplace(std::move(term), terms_.size());
  if (is_new) {
    int below = 0;
    for (const int operand : entry->first.operands) below = std::max(below, depths_[operand]);
    terms_.push_back(&entry->first);
    depths_.push_back(below + 1);
  }
  return entry->second;
}

int Terms::constant(const void* element, DType dtype) {
  Term term = {.kind = Term::Kind::kConstant, .dtype = dtype};
  std::memcpy(&term.bits, element, size_of(dtype));
  return add(std::move(term));
}

int Terms::constant(Scalar value, DType dtype) {
  return visit_dtype(dtype, [&]<typename T>(T) {
    const T element = value.to<T>();
    return this->constant(&element, dtype);
  });
}

int Terms::load(int block, int version, const Layout& layout, DType dtype) {
  return add({.kind = Term::Kind::kLoad,
              .dtype = dtype,
              .block = block,
              .version = version,
              .offset = layout.offset,
              .strides = layout.strides});
}

int Terms::cast(int operand, DType dtype) {
  const Term& from = (*this)[operand];
  if (from.dtype == dtype) return operand;
  if (from.kind != Term::Kind::kConstant) {
    return add({.kind = Term::Kind::kCast, .dtype = dtype, .operands = {operand}});
  }
  std::uint64_t bits = 0;
  convert_row(&bits, dtype, &from.bits, from.dtype, 1);
  return constant(&bits, dtype);
}

std::vector<int> Terms::closure(ListRef<int> roots) const {
  std::vector<int> order;
  std::unordered_set<int> seen;
  const auto visit = [&](const auto& self, int number) -> void {
    if (!seen.insert(number).second) return;
    for (const int operand : (*this)[number].operands) self(self, operand);
    order.push_back(number);
  };
  for (const int root : roots) visit(visit, root);
  return order;
}

int Terms::rewrite(int root, absl::FunctionRef<int(Term)> change) const {
  std::unordered_map<int, int> changed;
  for (const int number : closure(root)) {
    Term term = (*this)[number];
    for (int& operand : term.operands) operand = changed[operand];
    changed[number] = change(std::move(term));
  }
  return changed[root];
}

int Terms::reindex(int root, const Placement& placement) {
  return rewrite(root, [&](Term term) {
    if (term.block == kNone) return add(std::move(term));
    const Dims strides = std::exchange(term.strides, {});
    const auto distance = [&](const Dims& steps) {
      return std::inner_product(steps.begin(), steps.end(), strides.begin(), std::int64_t{0});
    };
    term.offset += distance(placement.start);
    for (const Dims& step : placement.steps) term.strides.push_back(distance(step));
    return add(std::move(term));
  });
}

}  // namespace tessera::internal::jit
