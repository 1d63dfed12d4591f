// A pass adds up runs of adjacent elements: rows when it goes down the height, pixels when it goes
// along a row. Runs that fill vectors need nothing more. Shorter ones are either permuted into
// place (lane_windows.h), or made long by interleaving a batch of rows, one to a lane.

#include "tessera/ops/resize/pass.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal::resize {
namespace {

// The longest sum that is added up in sequence. Longer ones are summed in parts, to stay accurate.
constexpr std::int64_t kMaxChain = 64;

// Fewer rows are faster one element at a time than in mostly idle lanes.
constexpr std::int64_t kMinRowsToInterleave = 3;

// Planes with rows this short are interleaved whole, once for all passes, if a batch of them fits
// the second-level cache.
constexpr std::int64_t kShortRowElements = 16;
constexpr std::int64_t kSmallPlaneElements = 4096;

template <typename T>
constexpr auto kOnes = [] {
  std::array<T, kMaxChain> ones{};
  ones.fill(1);
  return ones;
}();

// Calls `visit(from, to)` with the start of each run in `sizes`, which ignores the width.
template <typename Visit>
void for_each_run(Extents sizes, const Block& from, const Block& to, const Visit& visit) {
  // The innermost dimension with more than one run gets a loop of its own, which is the tight one.
  int inner = kHeight;
  while (inner > kBatch && sizes[inner] == 1) --inner;
  const std::int64_t count = std::exchange(sizes[inner], 1);
  const std::int64_t from_stride = from.strides[inner];
  const std::int64_t to_stride = to.strides[inner];
  for (std::int64_t n = 0; n < sizes[kBatch]; ++n) {
    for (std::int64_t p = 0; p < sizes[kPlanes]; ++p) {
      for (std::int64_t d = 0; d < sizes[kDepth]; ++d) {
        const auto start = [&](const Block& block) {
          return block.data + n * block.strides[kBatch] + p * block.strides[kPlanes] +
                 d * block.strides[kDepth];
        };
        const std::byte* const source = start(from);
        std::byte* const target = start(to);
        for (std::int64_t i = 0; i < count; ++i) {
          visit(source + i * from_stride, target + i * to_stride);
        }
      }
    }
  }
}

// Calls `visit(batch)` until it has seen every row, a row being all that lies from `dim` inwards.
template <typename Visit>
void for_each_batch(int dim, const Block& from, const Block& to, const Visit& visit) {
  Extents sizes = to.sizes;
  std::fill(sizes.begin() + dim, sizes.end(), 1);
  RowBatch batch{};
  batch.later = product(sizes, 0);
  for_each_run(sizes, from, to, [&](const std::byte* source, std::byte* target) {
    batch.from[batch.count] = source;
    batch.to[batch.count] = target;
    --batch.later;
    if (++batch.count < kBatchRows) return;
    visit(batch);
    batch.count = 0;
  });
  if (batch.count == 0) return;
  for (int row = batch.count; row < kBatchRows; ++row) {
    batch.from[row] = batch.from[row - 1];
    batch.to[row] = batch.to[row - 1];
  }
  visit(batch);
}

// Blends as `args` says, where a span may be of any length.
void blend_in_parts(const BlendArgs& args, DType from, DType real, DType to) {
  const std::int64_t run_bytes = args.length * size_of(real);
  for (std::int64_t i = 0; i < args.count; ++i) {
    BlendArgs one = args;
    one.to += i * args.to_stride;
    one.spans += i;
    one.weights += i * args.weights_stride;
    one.count = 1;
    const Span whole = args.spans[i];
    if (whole.count <= kMaxChain) {
      pass_kernels(from, to).blend(one);
      continue;
    }

    std::int64_t part = kMaxChain;
    while (part * kMaxChain < whole.count) part *= kMaxChain;
    const Span parts = {.first = 0, .count = ceil_div(whole.count, part)};
    std::array<Span, kMaxChain> spans;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::int64_t k = 0; k < parts.count; ++k) {
      spans[k] = {.first = whole.first + k * part, .count = std::min(part, whole.count - k * part)};
    }
    const Scratch sums(parts.count * run_bytes);
    BlendArgs first = one;
    first.to = sums.as<std::byte>();
    first.to_stride = run_bytes;
    first.spans = spans.data();
    first.weights_stride = part * size_of(real);
    first.count = parts.count;
    first.stream = false;
    if (part == kMaxChain) {
      pass_kernels(from, real).blend(first);
    } else {
      blend_in_parts(first, from, real, real);
    }

    one.from = first.to;
    one.from_stride = run_bytes;
    one.first_source = 0;
    one.spans = &parts;
    one.weights = real == DType::kFloat64 ? reinterpret_cast<const std::byte*>(kOnes<double>.data())
                                          : reinterpret_cast<const std::byte*>(kOnes<float>.data());
    pass_kernels(real, to).blend(one);
  }
}

bool is_line_aligned(const Block& block, int run_dim) {
  auto bits = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(block.data));
  bits |= block.bytes(run_dim);
  for (int dim = 0; dim < run_dim; ++dim) bits |= block.sizes[dim] > 1 ? block.strides[dim] : 0;
  return bits % kCacheLineBytes == 0;
}

// A run is all that lies from `run_dim` inwards.
void blend_runs(const Pass& pass, int run_dim, const Block& from, const Block& to, bool stream) {
  const AxisTable& table = *pass.table;
  BlendArgs args = {.from = nullptr,
                    .from_stride = from.strides[pass.dim],
                    .first_source = pass.source.first,
                    .to = nullptr,
                    .to_stride = to.strides[pass.dim],
                    .spans = table.spans() + pass.target.first,
                    .weights = table.weights(pass.target.first),
                    .weights_stride = table.pitch(),
                    .count = pass.target.count,
                    .length = to.elements(run_dim),
                    .prefetch = pass.reads_tensor,
                    .stream = stream && is_line_aligned(to, run_dim)};
  Extents sizes = to.sizes;
  sizes[pass.dim] = 1;
  std::fill(sizes.begin() + run_dim, sizes.end(), 1);
  const auto blend = pass_kernels(from.dtype, to.dtype).blend;
  for_each_run(sizes, from, to, [&](const std::byte* source, std::byte* target) {
    args.from = source;
    args.to = target;
    if (table.max_taps() <= kMaxChain) {
      blend(args);
    } else {
      blend_in_parts(args, from.dtype, table.dtype(), to.dtype);
    }
  });
}

// Runs passes, none of them outside `dim`, on batches of interleaved rows.
void run_interleaved(ListRef<Pass> passes, int dim, const Block& from, const Block& to) {
  const PassKernels& kernels = pass_kernels(from.dtype, to.dtype);
  const std::int64_t rows = std::min<std::int64_t>(product(to.sizes, 0, dim), kBatchRows);
  const int width = static_cast<int>(ceil_div(rows, kernels.lanes)) * kernels.lanes;
  const auto interleaved = [&](const Block& block) {
    Extents sizes = block.sizes;
    std::fill_n(sizes.begin(), dim, 1);
    return ScratchBlock(sizes, block.channels * width, passes[0].table->dtype());
  };
  const ScratchBlock before = interleaved(from);
  const ScratchBlock after = interleaved(to);
  for_each_batch(dim, from, to, [&](const RowBatch& batch) {
    kernels.interleave(batch, from.elements(dim), width, before.block().data);
    run_passes(passes, before.block(), after.block(), false);
    kernels.deinterleave(batch, to.elements(dim), width, after.block().data);
  });
}

bool can_interleave(int dim, const Block& from, const Block& to) {
  return product(to.sizes, 0, dim) >= kMinRowsToInterleave && from.dense_from() <= dim &&
         to.dense_from() <= dim;
}

void run_pass(const Pass& pass, const Block& from, const Block& to, bool stream) {
  const PassKernels& kernels = pass_kernels(from.dtype, to.dtype);
  const int run_dim = std::max({pass.dim + 1, from.dense_from(), to.dense_from()});
  if (to.elements(run_dim) < kernels.lanes) {
    if (pass.windows != nullptr) {
      return for_each_batch(kWidth, from, to, [&](const RowBatch& batch) {
        kernels.blend_windows(batch, pass.windows->get());
      });
    }
    if (can_interleave(pass.dim, from, to)) return run_interleaved(pass, pass.dim, from, to);
  }
  blend_runs(pass, run_dim, from, to, stream);
}

// Runs a pass along only those rows that `next`, which goes down the height, will read.
void run_on_used_rows(const Pass& pass, const Pass& next, const Block& from, const Block& to) {
  for (const Span span :
       ListRef<Span>(next.table->spans() + next.target.first, next.target.count)) {
    const Span rows = {.first = span.first - next.source.first, .count = span.count};
    Block source = from;
    Block target = to;
    source.narrow(kHeight, rows);
    target.narrow(kHeight, rows);
    if (rows.count > 0) run_pass(pass, source, target, false);
  }
}

}  // namespace

void run_passes(ListRef<Pass> passes, const Block& from, const Block& to, bool stream) {
  const Pass& first = passes.front();
  if (passes.size() == 1) return run_pass(first, from, to, stream);

  const int outermost = std::ranges::min(passes, {}, &Pass::dim).dim;
  if (std::max(from.elements(kWidth), to.elements(kWidth)) <= kShortRowElements &&
      std::max(from.elements(outermost), to.elements(outermost)) <= kSmallPlaneElements &&
      can_interleave(outermost, from, to)) {
    return run_interleaved(passes, outermost, from, to);
  }

  Extents sizes = from.sizes;
  sizes[first.dim] = first.target.count;
  const ScratchBlock middle(sizes, from.channels, first.table->dtype());
  if (middle.block().elements() > 0) {
    first.skips_rows ? run_on_used_rows(first, passes[1], from, middle.block())
                     : run_pass(first, from, middle.block(), false);
  }
  run_passes(passes.drop_first(1), middle.block(), to, stream);
}

const PassKernels& pass_kernels(DType from, DType to) {
  return with_isa([&](auto isa) -> const PassKernels& { return pass_kernels_cpu(isa, from, to); });
}

}  // namespace tessera::internal::resize
