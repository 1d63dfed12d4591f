#include "tessera/tests/harness/faulty_cube.h"

#include <array>

#include "tessera/autograd/function.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/threads.h"
#include "tessera/ops/mul.h"
#include "tessera/tests/harness/compare.h"
#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

namespace by_name = internal::by_name;

Fault current_fault = Fault::kNone;

bool has(Fault fault) { return current_fault == fault; }

// Within every tolerance, but not the same bits.
Real thread_noise(Fault fault, DType dtype) {
  return has(fault) && get_num_threads() == 7 ? 1 + epsilon_of(dtype) : 1;
}

// What a kernel sees that takes `tensor` to be contiguous, where that stays inside its memory.
Tensor without_strides(const Tensor& tensor) {
  if (!internal::is_dense(tensor.sizes(), tensor.strides())) return tensor;
  return internal::make_alias(tensor, tensor.sizes(), internal::contiguous_strides(tensor.sizes()),
                              tensor.storage_offset());
}

struct Cube {
  static Tensor forward(autograd::Context& context, const Tensor& input) {
    context.save_for_backward(input);
    const DType dtype = input.dtype();
    const bool widens = has(Fault::kWidensFloat16) && dtype == DType::kFloat16;
    const Real noise = thread_noise(Fault::kResultDependsOnThreads, dtype);
    Array result = map(Array(has(Fault::kIgnoresStrides) ? without_strides(input) : input),
                       widens ? DType::kFloat32 : dtype, [&](Real x) { return x * x * x * noise; });
    if (result.numel() == 0) return result.to_tensor();

    Real& last = result[result.numel() - 1];
    if (has(Fault::kLastElementOffByFourUlps)) last *= 1 + (4 * epsilon_of(dtype));
    if (has(Fault::kWrongWithBaseline) &&
        internal::instruction_set() == internal::InstructionSet::kBaseline) {
      last = kNaN;
    }
    if (has(Fault::kChangesInput) && input.is_contiguous()) internal::fill_elements(input, 0);
    return result.to_tensor();
  }

  static Tensor backward(const autograd::Context& context, const Tensor& grad) {
    const Tensor& saved = context.saved_tensors()[0];
    const Tensor x = has(Fault::kGradientHasNoGradient) ? saved.detach() : saved;
    Real factor = 3 * thread_noise(Fault::kGradientDependsOnThreads, x.dtype());
    if (has(Fault::kGradientOffByATenthOfAPercent)) factor *= 1.001;
    if (has(Fault::kLargeFloat32GradientIsWrong) && x.dtype() == DType::kFloat32 &&
        x.numel() > kLargeElements) {
      factor *= 1.0001;
    }
    const bool misreads = has(Fault::kGradientIgnoresIncomingStrides) && !grad.is_contiguous();
    return x * x * (misreads ? without_strides(grad) : grad) * static_cast<double>(factor);
  }
};

Tensor cube(const char* name, const Tensor& input) {
  if (!input.is_floating_point() && !has(Fault::kAcceptsIntegers)) {
    const std::string cause = internal::concat("input must be floating-point, got ", input.dtype());
    if (has(Fault::kErrorLacksName)) throw Error(cause);
    throw Error(name, cause);
  }
  if (has(Fault::kRefusesEmpty) && input.numel() == 0) throw Error(name, "input is empty");
  return autograd::apply(Cube(), has(Fault::kRecordsNoGraph) ? input.detach() : input);
}

Tensor cube_out(const Tensor& out, const Tensor& input) {
  const Tensor result = cube("cube_out", input);
  if (out.sizes() != result.sizes() || internal::overlaps_itself(out.sizes(), out.strides())) {
    throw Error("cube_out", "out cannot hold the result");
  }
  internal::copy_elements(has(Fault::kOutIgnoresStrides) ? without_strides(out) : out, result);
  if (!has(Fault::kOutHidesTheWrite)) internal::impl_of(out).storage->bump_version();
  return out;
}

constexpr std::array<by_name::Parameter, 2> kParameters = {{
    {.name = "out", .type = by_name::Type::kTensor},
    {.name = "input", .type = by_name::Type::kTensor},
}};

by_name::Entry make_entry(std::string_view name, by_name::Form form,
                          ListRef<by_name::Parameter> parameters,
                          by_name::Value (*invoke)(const by_name::Value* arguments)) {
  by_name::Entry entry = {};
  entry.name = name;
  entry.base_name = "cube";
  entry.schema = "cube(Tensor input) -> Tensor";
  entry.form = form;
  entry.is_differentiable = true;
  entry.parameters = parameters;
  entry.invoke = invoke;
  return entry;
}

}  // namespace

void set_fault(Fault fault) { current_fault = fault; }

by_name::Table cube_table() {
  static const std::array entries = {
      make_entry("cube", by_name::Form::kPlain, kParameters[1],
                 [](const by_name::Value* arguments) -> by_name::Value {
                   return cube("cube", arguments[0].get<Tensor>());
                 }),
      make_entry("cube_out", by_name::Form::kOut, kParameters,
                 [](const by_name::Value* arguments) -> by_name::Value {
                   return cube_out(arguments[0].get<Tensor>(), arguments[1].get<Tensor>());
                 }),
  };
  return entries;
}

}  // namespace tessera::harness
