// Each combination of one run per padded dimension is a box with constant strides. A thread adds
// all the boxes of a few planes, while these are in its cache.

#include "tessera/ops/copy/borders.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/ops/copy/block_cpu.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/view/layout.h"

namespace tessera::internal {
namespace {

// More copies of one element than these are left to `sum`, which keeps a long sum accurate.
constexpr std::int64_t kMostTermsInTurn = 64;

// The borders of a plane cost about as much as copying one in so many of its elements.
constexpr std::int64_t kElementsPerCost = 4;

class Borders {
 public:
  Borders(const Tensor& grad_input, const Tensor& grad_output, const DimMaps& maps,
          std::size_t first)
      : grad_input_(grad_input), grad_output_(grad_output), maps_(maps), order_(maps.size()) {
    std::iota(order_.rbegin(), order_.rend(), 0);
    if (!grad_input.is_contiguous()) {
      std::ranges::sort(order_, {}, [&](std::int64_t d) { return grad_input.stride(d); });
    }
    if (first > 1 && grad_input.size(1) > grad_input.size(0) && grad_input.stride(1) > 1)
      split_ = 1;
    Picks picks = {.padded = ViewLayout(grad_output)};
    collect(picks, first, true);
  }

  void add() const {
    const std::int64_t count = grad_input_.size(split_);
    const std::int64_t grain = grain_for(grad_output_.numel() / count / kElementsPerCost);
    parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
      for (const Block& box : boxes_) {
        const Block block = part_of(box, begin, end);
        with_isa([&](auto isa) { add_block_cpu(isa, block, grad_input_.dtype()); });
      }
    });
  }

 private:
  // A run for each padded dimension, and the box of `grad_output` that they make.
  struct Picks {
    ViewLayout padded;
    const Run* runs[Block::kDims] = {};
  };

  void collect(Picks& picks, std::size_t d, bool is_kept) {
    if (d == maps_.size()) {
      if (!is_kept) boxes_.push_back(box_of(picks));
      return;
    }
    const std::int64_t offset = picks.padded.offset;
    for (std::size_t i = 0; i < maps_[d].size(); ++i) {
      const Run& run = maps_[d][i];
      picks.runs[d] = &run;
      picks.padded.sizes[d] = run.length;
      if (run.length > 0) collect(picks, d + 1, is_kept && i == kKeptRun);
      picks.padded.offset += run.length * picks.padded.strides[d];
    }
    picks.padded.offset = offset;
  }

  // Its dimensions are in the order of the tensors'.
  Block box_of(const Picks& picks) {
    DimVector repeated;
    std::int64_t copies = 1;
    for (std::size_t d = 0; d < maps_.size(); ++d) {
      if (picks.runs[d] == nullptr || picks.runs[d]->step != 0) continue;
      repeated.push_back(static_cast<std::int64_t>(d));
      copies *= picks.runs[d]->length;
    }
    if (copies <= kMostTermsInTurn) return box_of(picks, grad_output_, picks.padded);
    sums_.push_back(sum(picks.padded.view_of(grad_output_), repeated, {.keepdim = true}));
    return box_of(picks, sums_.back(), ViewLayout(sums_.back()));
  }

  Block box_of(const Picks& picks, const Tensor& terms, const ViewLayout& layout) const {
    const std::int64_t size = layout.element_size;
    Block box = {.dims = {},
                 .to = static_cast<std::byte*>(grad_input_.data_ptr()),
                 .from = static_cast<const std::byte*>(terms.data_ptr()) +
                         (layout.offset - terms.storage_offset()) * size};
    for (std::size_t d = 0; d < maps_.size(); ++d) {
      const Run run = picks.runs[d] != nullptr ? *picks.runs[d] : Run{};
      const std::int64_t stride = grad_input_.strides()[d] * size;
      box.dims[d] = {layout.sizes[d], run.step * stride, layout.strides[d] * size};
      box.to += run.first * stride;
    }
    return box;
  }

  // Positions [begin, end) of the dimension that the threads share, as the kernel takes them.
  Block part_of(Block box, std::int64_t begin, std::int64_t end) const {
    Block::Dim& shared = box.dims[split_];
    shared.size = end - begin;
    Block block = {.dims = {},
                   .to = box.to + begin * shared.to_stride,
                   .from = box.from + begin * shared.from_stride};
    int count = 0;
    for (const std::int64_t d : order_) add_outer(block, count, box.dims[d]);
    return block;
  }

  const Tensor& grad_input_;
  const Tensor& grad_output_;
  const DimMaps& maps_;
  DimVector order_;  // fastest first
  std::int64_t split_ = 0;
  absl::InlinedVector<Block, 8> boxes_;
  std::vector<Tensor> sums_;  // which some of the boxes read
};

}  // namespace

void add_borders(const Tensor& grad_input, const Tensor& grad_output, const DimMaps& maps,
                 std::size_t first) {
  if (grad_input.numel() > 0) Borders(grad_input, grad_output, maps, first).add();
}

}  // namespace tessera::internal
