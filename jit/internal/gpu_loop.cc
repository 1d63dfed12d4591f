#include "tessera/jit/internal/gpu_loop.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <mutex>
#include <utility>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/fused/add_partials.h"
#include "tessera/jit/internal/gpu_kernel.h"
#include "tessera/ops/random/coins.h"

namespace tessera::internal::jit {
namespace {

using Binding = GpuKernel::Binding;

// One way to run a loop.
class Variant {
 public:
  explicit Variant(GpuKernel kernel)
      : loaded_(cuda::KernelCache::of(kernel.config.device).get(std::exchange(kernel.source, {}))),
        kernel_(std::move(kernel)) {}

  void run(TensorList blocks) const {
    const Device device = kernel_.config.device;
    const Tensor scratch =
        kernel_.partials > 0
            ? allocate(kernel_.partials, {.dtype = DType::kFloat64, .device = device})
            : Tensor();
    absl::InlinedVector<std::uint64_t, 128> words(kernel_.words.begin(), kernel_.words.end());
    for (const Binding& binding : kernel_.bindings) {
      bind(binding, binding.block == kNone ? scratch : blocks[binding.block], &words[binding.word]);
    }
    loaded_->launch(kernel_.config, words.data());

    absl::InlinedVector<fused::PartialSums, 16> sums;
    for (const auto& [block, start, copies] : kernel_.unfinished_sums) {
      sums.push_back({.partials = reinterpret_cast<double*>(impl_of(scratch).data) + start,
                      .copies = copies,
                      .count = blocks[block].numel(),
                      .result = impl_of(blocks[block]).data,
                      .dtype = blocks[block].dtype()});
    }
    fused::add_partials(sums, device);
  }

 private:
  static void bind(const Binding& binding, const Tensor& tensor, std::uint64_t* words) {
    const std::byte* const address = impl_of(tensor).data + binding.offset * tensor.element_size();
    if (binding.kind == Binding::Kind::kAddress) {
      words[0] = reinterpret_cast<std::uintptr_t>(address);
    } else if (binding.kind == Binding::Kind::kElement) {
      std::memcpy(words, address, tensor.element_size());
    } else {
      const GeneratorState start = state_of(tensor);
      words[0] = start.seed;
      words[1] = start.offset;
    }
  }

  std::shared_ptr<const cuda::LoadedKernel> loaded_;
  GpuKernel kernel_;
};

// A plan does not fix where its inputs start. So there is a second variant without packs, for the
// calls in which one would be misaligned.
class CompiledLoop final : public GpuLoop {
 public:
  CompiledLoop(const Schedule& schedule, const Step& step)
      : schedule_(schedule), step_(step), operands_(operands_of(schedule, step)) {
    const Tiling tiling = tile(/*may_pack=*/true);
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const GpuOperand& operand = operands_[i];
      if (operand.is_elements() && tiling.access_of(i) == fused::Access::kPack) {
        alignments_.push_back({operand.region.block, tiling.lanes * operand.element_size - 1U});
      }
    }
  }

  void run(TensorList blocks) const override {
    const bool may_pack = std::ranges::all_of(alignments_, [&](const Alignment& needed) {
      return (reinterpret_cast<std::uintptr_t>(impl_of(blocks[needed.block]).data) & needed.mask) ==
             0;
    });
    variant(may_pack).run(blocks);
  }

 private:
  struct Alignment {
    int block;
    unsigned mask;
  };

  struct Slot {
    std::atomic<bool> is_ready = false;
    std::unique_ptr<Variant> variant;
  };

  Tiling tile(bool may_pack) const {
    return choose_tiling(step_.shape(), operands_, may_pack,
                         cuda::limits_of(schedule_.device_of(step_)).multiprocessors);
  }

  const Variant& variant(bool may_pack) const {
    Slot& slot = may_pack ? packed_ : unpacked_;
    if (slot.is_ready.load(std::memory_order_acquire)) return *slot.variant;
    const std::scoped_lock lock(mutex_);
    if (slot.variant == nullptr) {
      slot.variant =
          std::make_unique<Variant>(write_kernel(schedule_, step_, operands_, tile(may_pack)));
      slot.is_ready.store(true, std::memory_order_release);
    }
    return *slot.variant;
  }

  const Schedule& schedule_;
  const Step& step_;
  std::vector<GpuOperand> operands_;
  std::vector<Alignment> alignments_;
  mutable std::mutex mutex_;
  mutable Slot packed_;
  mutable Slot unpacked_;
};

}  // namespace

std::unique_ptr<GpuLoop> build_gpu_loop(const Schedule& schedule, const Step& step) {
  return std::make_unique<CompiledLoop>(schedule, step);
}

}  // namespace tessera::internal::jit
