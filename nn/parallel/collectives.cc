#include "tessera/nn/parallel/collectives.h"

#include <array>
#include <cstddef>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/observer.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/nn/parallel/internal/group.h"
#include "tessera/nn/parallel/internal/packing.h"
#include "tessera/ops/div.h"

namespace tessera::parallel {
namespace {

using internal::check;
using internal::concat;
using internal::distributed::describe;
using internal::distributed::Group;

constexpr std::array kOpNames = {"kSum", "kAvg", "kProduct", "kMin", "kMax"};

void check_target(const Tensor& tensor) {
  check(tensor.defined(), "tensor must be defined");
  check(!tensor.requires_grad() || !is_grad_enabled(),
        "tensor requires a gradient, and a collective has none; pass tensor.detach()");
  internal::check_writable(tensor, "tensor");
}

void write_back(const Tensor& tensor, const Tensor& result) {
  if (!result.is_same(tensor)) internal::copy_elements(tensor, result);
  internal::impl_of(tensor).storage->bump_version();
}

}  // namespace

int rank() { return Group::get().rank(); }
int world_size() { return Group::get().size(); }
int local_rank() { return Group::get().local_rank(); }

Tensor all_reduce(const Tensor& tensor, ReduceOp op) try {
  internal::refuse_tracing("calls all_reduce");
  check_target(tensor);
  const auto index = static_cast<std::size_t>(op);
  check(index < kOpNames.size(), "op must be a ReduceOp, got ", static_cast<int>(op));
  const bool averages = op == ReduceOp::kAvg;
  check(!averages || tensor.is_floating_point(), "kAvg needs a floating-point tensor, got ",
        tensor.dtype());
  Group& group = Group::get();
  const auto turn = group.take_turn();
  group.check_device(tensor.device());

  // MPI has no 16-bit floats, and Open MPI's sums of narrow integers saturate on some processors.
  const NoGradGuard no_grad;
  const Tensor wide = internal::as_contiguous(tensor, internal::compute_dtype(tensor.dtype()));
  group.agree(concat("calls all_reduce with ", kOpNames[index], " on ", describe(tensor)));
  group.all_reduce(wide, averages ? ReduceOp::kSum : op);
  if (averages) div_(wide, group.size());
  write_back(tensor, wide);
  return tensor;
} catch (const Error& error) {
  internal::rethrow_from("all_reduce", error);
}

Tensor broadcast(const Tensor& tensor, int src) try {
  internal::refuse_tracing("calls broadcast");
  check_target(tensor);
  Group& group = Group::get();
  check(src >= 0 && src < group.size(), "src must be in [0, ", group.size() - 1, "], got ", src);
  const auto turn = group.take_turn();
  group.check_device(tensor.device());
  const Tensor dense = internal::as_contiguous(tensor, tensor.dtype());
  group.agree(concat("calls broadcast from rank ", src, " on ", describe(tensor)));
  group.broadcast(dense, src);
  write_back(tensor, dense);
  return tensor;
} catch (const Error& error) {
  internal::rethrow_from("broadcast", error);
}

void barrier() try {
  internal::refuse_tracing("calls barrier");
  Group& group = Group::get();
  const auto turn = group.take_turn();
  group.agree("calls barrier");
} catch (const Error& error) {
  internal::rethrow_from("barrier", error);
}

}  // namespace tessera::parallel
