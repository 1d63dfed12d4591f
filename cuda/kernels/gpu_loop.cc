#include "tessera/ops/pointwise/gpu_loop.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/conversion.h"
#include "tessera/cuda/kernels/launch.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/pointwise_call.h"

namespace tessera::internal::cuda {
namespace {

using Source = PointwiseCall::Source;

Source source_of(const LoopArgument& argument) {
  if (argument.tensor == nullptr) return Source::kNumber;
  return argument.tensor->numel() == 1 ? Source::kLoneElement : Source::kElements;
}

// The dtype that all values are stored in, or `compute` if they differ.
DType common_dtype(DType compute, DType result, const Tensor& output,
                   ListRef<LoopArgument> arguments) {
  const Tensor* first = result == compute ? &output : nullptr;
  for (const LoopArgument& argument : arguments) {
    if (argument.read_as != compute || source_of(argument) != Source::kElements) continue;
    if (first == nullptr) first = argument.tensor;
    if (argument.tensor->dtype() != first->dtype()) return compute;
  }
  return first != nullptr && compute_dtype(first->dtype()) == compute ? first->dtype() : compute;
}

std::uint64_t bits_of(Scalar number, DType dtype) {
  return visit_dtype(dtype, [&]<typename T>(T) {
    const T value = number.to<T>();
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(T));
    return bits;
  });
}

}  // namespace

void run_pointwise(PointwiseKernel (*kernel_for)(DType stored), DType compute, DType result,
                   const Tensor& output, ListRef<LoopArgument> arguments) {
  // A GPU gains nothing by computing in bytes.
  const DType wide = compute == DType::kUInt8 ? DType::kInt32 : compute;
  const bool returns_bool = result != compute;
  DType stored =
      compute == DType::kUInt8 ? compute : common_dtype(compute, result, output, arguments);
  if (kernel_for(stored).entry == nullptr) stored = wide;
  const PointwiseKernel kernel = kernel_for(stored);

  const DType written = returns_bool ? DType::kBool : stored;
  const Tensor target = output.dtype() == written
                            ? output
                            : allocate_like(output, {.dtype = written, .device = output.device()});

  PointwiseCall call;
  std::array<Tensor, kPointwiseOperands> copies;
  std::array<const Tensor*, kPointwiseOperands> operands = {&target};
  for (std::size_t k = 1; k <= arguments.size(); ++k) {
    const auto& [tensor, number, read_as] = arguments[k - 1];
    call.sources[k] = source_of(arguments[k - 1]);
    DType dtype = read_as;
    if (read_as == compute) dtype = call.sources[k] == Source::kElements ? stored : wide;
    if (tensor == nullptr) {
      call.numbers[k] = bits_of(number, dtype);
    } else {
      operands[k] = tensor->dtype() == dtype ? tensor : &(copies[k] = converted(*tensor, dtype));
    }
  }

  for_each_piece(operands, [&](const Piece& piece) {
    call.runs = piece.coalesced_runs<kPointwiseOperands>(kernel.lanes);
    std::ranges::copy(piece.first, call.data);
    launch(kernel.entry, one_thread_each(call.runs, output.device()), call);
  });
  if (!target.is_same(output)) internal::copy_elements(output, target);
}

}  // namespace tessera::internal::cuda
