// A thread takes a position through all times, with its state in a register. Only the state depends
// on the step before, so the thread loads several times at once and then steps through them.

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/runs.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/recurrent/forget_unit.h"
#include "tessera/ops/recurrent/time_scan_gpu.h"

namespace tessera::internal::cuda {
namespace {

// Positions are all the parallelism there is. So blocks are small, and a thread takes only as many
// as make a warp's access a whole cache line.
constexpr int kThreads = 64;
template <typename T>
constexpr int kScanLanes = sizeof(T) < 4 ? 2 : 1;

// The loads that a thread has in flight. Those of 32,768 positions cover the latency of an H100's
// memory at its full bandwidth.
constexpr int kLoadsAtOnce = 16;

// The operands are the inputs from last to first, the outputs, and these two. That way the order
// of the threads is never taken from a gradient, which is often expanded.
constexpr int kStart = kMaxScanOperands;
constexpr int kLast = kStart + 1;
constexpr int kOperands = kLast + 1;

struct Scan {
  Runs<kOperands> positions;
  void* data[kOperands];  // at time 0; null if absent
  std::int64_t time_strides[kMaxScanOperands];
  std::int64_t times;
  bool reverse;
};

template <typename Step, typename T>
class Scanner {
 public:
  static constexpr int kLanes = kScanLanes<T>;
  using Inputs = Pack<T, kLanes>[Step::kInputs];

  TESSERA_INLINE explicit Scanner(const Scan& scan)
      : scan_(scan), run_(scan.positions.at(thread_in_grid())) {
    if (scan.data[kStart] != nullptr) {
      start_ =
          load_run<kLanes>(static_cast<const T*>(scan.data[kStart]), scan.positions, run_, kStart);
    }
    if constexpr (!kIsBackward) state_ = cast_pack<C>(start_);
  }

  TESSERA_INLINE void load(Inputs& inputs, std::int64_t number) const {
#pragma unroll
    for (int k = 0; k < Step::kInputs; ++k) {
      const std::int64_t time = time_of(number) - (kIsBackward && k == 0 ? 1 : 0);
      inputs[Step::kInputs - 1 - k] = kIsBackward && time < 0
                                          ? start_
                                          : load_run<kLanes>(at(k, time), scan_.positions, run_, k);
    }
  }

  TESSERA_INLINE void step(const Inputs& inputs, std::int64_t number) {
    Pack<T, kLanes> outputs[Step::kOutputs];
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      math::Lane<C> in[Step::kInputs];
      math::Lane<C> out[Step::kOutputs];
#pragma unroll
      for (int i = 0; i < Step::kInputs; ++i) in[i] = cast<C>(inputs[i][lane]);
      state_[lane] = Step{}(math::Lane<C>(state_[lane]), in, out).raw;
#pragma unroll
      for (int i = 0; i < Step::kOutputs; ++i) outputs[i][lane] = cast<T>(out[i].raw);
    }
#pragma unroll
    for (int i = 0; i < Step::kOutputs; ++i) {
      const int k = Step::kInputs + i;
      if (scan_.data[k] == nullptr) continue;
      store_run(at(k, time_of(number)), scan_.positions, run_, k, outputs[i]);
    }
  }

  TESSERA_INLINE void finish() const {
    if (scan_.data[kLast] == nullptr) return;
    store_run(static_cast<C*>(scan_.data[kLast]), scan_.positions, run_, kLast, state_);
  }

 private:
  using C = Compute<T>;
  static constexpr bool kIsBackward = std::is_same_v<Step, functor::ForgetBackwardStep>;

  TESSERA_INLINE std::int64_t time_of(std::int64_t number) const {
    return scan_.reverse ? scan_.times - 1 - number : number;
  }
  TESSERA_INLINE T* at(int k, std::int64_t time) const {
    return static_cast<T*>(scan_.data[k]) + time * scan_.time_strides[k];
  }

  const Scan& scan_;
  Runs<kOperands>::Run run_;
  Pack<T, kLanes> start_ = {};
  Pack<C, kLanes> state_ = {};
};

template <typename Step, typename T>
__global__ void __launch_bounds__(kThreads, 1) scan_positions(const __grid_constant__ Scan scan) {
  begin_kernel();
  constexpr int kAhead = kLoadsAtOnce / Step::kInputs;
  if (thread_in_grid() >= scan.positions.count) return;
  Scanner<Step, T> scanner(scan);
  typename Scanner<Step, T>::Inputs inputs[kAhead];
  for (std::int64_t done = 0; done < scan.times; done += kAhead) {
    // Past the end, a load repeats the last. A branch would keep the loads apart.
#pragma unroll
    for (int i = 0; i < kAhead; ++i) scanner.load(inputs[i], std::min(done + i, scan.times - 1));
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      if (done + i < scan.times) scanner.step(inputs[i], done + i);
    }
  }
  scanner.finish();
}

template <typename T>
auto kernel_for(ScanStep step) {
  if (step == ScanStep::kForget) return scan_positions<functor::ForgetStep, T>;
  if (step == ScanStep::kForgetBackward) return scan_positions<functor::ForgetBackwardStep, T>;
  return scan_positions<functor::DecayedSumStep, T>;
}

Tensor first_time(const Tensor& series) {
  DimVector sizes = to_dims(series.sizes());
  sizes[0] = 1;
  return make_alias(series, sizes, series.strides(), series.storage_offset());
}

}  // namespace

void scan_in_time(ScanStep step, TensorList inputs, TensorList outputs, const ScanEnds& ends,
                  bool reverse) {
  const Tensor& shape = inputs[0];
  if (shape.numel() == 0) return;
  Scan scan = {
      .positions = {}, .data = {}, .time_strides = {}, .times = shape.size(0), .reverse = reverse};
  std::array<Tensor, kOperands> tensors;
  for (std::size_t k = 0; k < inputs.size() + outputs.size(); ++k) {
    const Tensor& series =
        k < inputs.size() ? inputs[inputs.size() - 1 - k] : outputs[k - inputs.size()];
    if (!series.defined()) continue;
    tensors[k] = first_time(series);
    scan.time_strides[k] = series.stride(0);
  }
  tensors[kStart] = ends.start;
  tensors[kLast] = ends.last;
  std::array<const Tensor*, kOperands> operands;
  std::ranges::transform(tensors, operands.begin(),
                         [](const Tensor& x) { return x.defined() ? &x : nullptr; });

  visit_floating(shape.dtype(), [&]<typename T>(T) {
    for_each_piece(operands, [&](const Piece& piece) {
      scan.positions = piece.runs<kOperands>(kScanLanes<T>);
      std::ranges::copy(piece.first, scan.data);
      for (int k = 0; k < kMaxScanOperands; ++k) {
        if (scan.time_strides[k] % kScanLanes<T> != 0) scan.positions.packed[k] = false;
      }
      launch(kernel_for<T>(step),
             {.device = shape.device(),
              .blocks = blocks_for(scan.positions.count, kThreads),
              .threads = kThreads},
             scan);
    });
  });
}

}  // namespace tessera::internal::cuda
