// Functions that write in place, through views and under them.

#include "tessera/ops/add.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/contiguous.h"
#include "tessera/ops/copy_.h"
#include "tessera/ops/cumsum.h"
#include "tessera/ops/detach.h"
#include "tessera/ops/diagonal.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/flatten.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/index.h"
#include "tessera/ops/index_put.h"
#include "tessera/ops/max.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/relu.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/slice.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/to.h"
#include "tessera/ops/transpose.h"
#include "tessera/ops/unbind.h"
#include "tessera/ops/zero_.h"
#include "tessera/ops/zeros.h"
#include "tessera/ops/zeros_like.h"
#include "tessera/tests/onnx/case_writer.h"

namespace tessera::onnx_tests {
namespace {

// `x` is [n, 4, 6].
using Writer = Tensors (*)(const Tensor& x);

Tensors under_a_view(const Tensor& x) {
  const Tensor y = x * 2;
  const Tensor row = select(y, 1, 2);
  const Tensor before = clone(row);
  relu_(y);
  return {before, row};
}

Tensors through_a_chain(const Tensor& x) {
  const Tensor y = clone(x);
  const Tensor sibling = flatten(y);
  fill_(diagonal(slice(transpose(y, 1, 2), 1, {.start = 1}), {.dim1 = 1, .dim2 = 2}), 7);
  return {y, sibling};
}

Tensors through_siblings(const Tensor& x) {
  const Tensor y = clone(x);
  const Tensors halves = chunk(y, 2, {.dim = 2});
  sigmoid_(halves[0]);
  mul_(halves[1], halves[0]);
  add_(narrow(y, 2, 2, 2), 1);
  return {y, halves[0], halves[1]};
}

Tensors piece_by_piece(const Tensor& x) {
  const Tensor y = empty(x.sizes());
  const Tensors columns = unbind(x, 1);
  for (std::int64_t i = 0; i < 4; ++i) copy_(select(y, 1, 3 - i), columns[i] * i);
  return {y};
}

Tensors by_subscripts(const Tensor& x) {
  const Tensor y = zeros_like(x);
  index_put_(y, {Slice(), Slice(1), Slice{.step = 2}}, index(x, {Slice(), Slice(1), {0, 2, 1}}));
  index_put_(y, {x > 1}, -1);
  zero_(index(y, {-1, kEllipsis, kNewAxis, 0}));
  return {y};
}

// Only the reshape of what is not contiguous is a copy.
Tensors copies_and_aliases(const Tensor& x) {
  const Tensor y = x + 1;
  add_(contiguous(y), 1);
  add_(to(y, DType::kFloat32), 2);
  add_(y.detach(), 4);
  add_(detach(y), 8);
  add_(reshape(y, {-1}), 16);
  add_(reshape(transpose(y, 1, 2), {-1}), 32);
  add_(to(y, DType::kFloat64), 64);
  add_(clone(y), 128);
  return {y};
}

Tensors overlapping(const Tensor& x) {
  const Tensor y = clone(x);
  copy_(slice(y, 2, {.start = 1}), slice(y, 2, {.end = -1}));
  return {y};
}

Tensors out_forms(const Tensor& x) {
  const Tensor y = zeros(x.sizes(), {.dtype = DType::kFloat64});
  add_out(select(y, 1, 0), select(x, 1, 1), 3);
  sum_out(select(y, 1, 1), x, 1);
  const Tensor indices = zeros({x.size(0), 4}, {.dtype = DType::kInt64});
  max_out({empty({x.size(0), 4}), indices}, x, 2);
  return {y, indices};
}

Tensors into_the_input(const Tensor& x) {
  const Tensor wide = expand(narrow(x, 1, 0, 1), {-1, 5, -1});
  cumsum_(x, 2);
  return {x, wide, x};
}

Tensors into_a_literal(const Tensor& x) {
  const Tensor counts = tensor({1.F, 2.F});
  const Tensor before = counts * 1;
  add_(select(counts, 0, 1), sum(x));
  return {before, counts};
}

}  // namespace

void write_writes(CaseWriter& writer) {
  const std::pair<const char*, Writer> functions[] = {
      {"under_a_view", under_a_view},         {"through_a_chain", through_a_chain},
      {"through_siblings", through_siblings}, {"piece_by_piece", piece_by_piece},
      {"by_subscripts", by_subscripts},       {"copies_and_aliases", copies_and_aliases},
      {"overlapping", overlapping},           {"out_forms", out_forms},
      {"into_the_input", into_the_input},     {"into_a_literal", into_a_literal}};
  for (const auto& [name, function] : functions) {
    Case made;
    made.name = name;
    made.function = [f = function](TensorList inputs) { return f(inputs[0]); };
    made.examples = {randn({3, 4, 6})};
    made.other_inputs = {{randn({3, 4, 6})}};
    writer.add(made);
    made.name += " dynamic";
    made.options.dynamic_axes = {{"input", {{0, "n"}}}};
    made.other_inputs = {{randn({1, 4, 6})}, {randn({23, 4, 6})}};
    writer.add(made);
  }
}

}  // namespace tessera::onnx_tests
