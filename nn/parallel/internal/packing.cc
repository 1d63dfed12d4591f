#include "tessera/nn/parallel/internal/packing.h"

#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/nn/parallel/internal/group.h"

namespace tessera::internal::distributed {
namespace {

// Enough to make a call's latency small, without a second copy of the whole model.
constexpr double kBroadcastBytes = 8 << 20;

}  // namespace

std::string describe(const Tensor& tensor) {
  return concat(tensor.dtype(), " ", tensor.sizes(), tensor.is_cuda() ? " (cuda)" : " (cpu)");
}

std::vector<std::vector<std::size_t>> partition(TensorList tensors, double first_cap_bytes,
                                                double cap_bytes) {
  struct OpenSet {
    std::size_t index;
    double room;
  };
  std::vector<std::vector<std::size_t>> sets;
  std::vector<OpenSet> open;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    auto set = std::ranges::find_if(open, [&](const OpenSet& candidate) {
      const Tensor& member = tensors[sets[candidate.index].front()];
      return member.dtype() == tensor.dtype() && member.device() == tensor.device();
    });
    if (set == open.end()) {
      set = open.insert(set, {sets.size(), sets.empty() ? first_cap_bytes : cap_bytes});
      sets.emplace_back();
    }
    sets[set->index].push_back(i);
    set->room -= static_cast<double>(tensor.numel() * tensor.element_size());
    if (set->room <= 0) open.erase(set);
  }
  return sets;
}

Pack allocate_pack(TensorList tensors, DType dtype) {
  std::int64_t elements = 0;
  for (const Tensor& tensor : tensors) elements += tensor.numel();
  Pack pack;
  pack.whole = allocate({elements}, {.dtype = dtype, .device = tensors[0].device()});
  std::int64_t offset = 0;
  for (const Tensor& tensor : tensors) {
    const DimVector strides = tensor.is_contiguous()
                                  ? contiguous_strides(tensor.sizes())
                                  : dense_strides(tensor.sizes(), tensor.strides());
    pack.parts.push_back(make_alias(pack.whole, tensor.sizes(), strides, offset));
    offset += tensor.numel();
  }
  return pack;
}

void broadcast_all(TensorList tensors) {
  Group& group = Group::get();
  if (group.size() == 1) return;
  const bool is_source = group.rank() == 0;
  for (const auto& set : partition(tensors, kBroadcastBytes, kBroadcastBytes)) {
    std::vector<Tensor> members(set.size());
    std::ranges::transform(set, members.begin(), [&](std::size_t i) { return tensors[i]; });
    const Pack pack = allocate_pack(members, members[0].dtype());
    if (is_source) {
      for (std::size_t i = 0; i < members.size(); ++i) copy_elements(pack.parts[i], members[i]);
    }
    group.broadcast(pack.whole, 0);
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (!is_source) copy_elements(members[i], pack.parts[i]);
      impl_of(members[i]).storage->bump_version();  // on rank 0 too, so that all fail alike
    }
  }
}

}  // namespace tessera::internal::distributed
