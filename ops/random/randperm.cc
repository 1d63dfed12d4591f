// Fisher and Yates's shuffle is serial, and misses the cache at every step of a long array. So a
// long one is first dealt into groups at random, which threads then shuffle one by one in their
// caches (the method of Rao and Sandelius). Every permutation stays equally likely.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/in_batches.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/creation/factory.h"
#include "tessera/ops/random/fractions.h"
#include "tessera/ops/random/randperm.gen.h"
#include "tessera/ops/random/randperm_gpu.h"
#include "tessera/ops/random/representable.h"

namespace tessera::internal {
namespace {

// These two are part of the definition of the stream. A group fits the second-level cache, and the
// lines that dealing writes to fit the first.
constexpr std::int64_t kGroupElements = 32768;
constexpr std::int64_t kMaxGroups = 512;

// Dealing is shared out in at most this many stretches, each with a count for every group.
constexpr std::int64_t kMaxStretches = 256;

// Shuffles values[begin, end). Each in turn changes places with itself or one before it.
void shuffle(std::int64_t* values, std::int64_t begin, std::int64_t end,
             const Fractions<double>& fractions) {
  fractions.for_each_tile(begin, end, [=](std::int64_t i, std::span<const double> tile) {
    const auto pick = [=](std::int64_t at) {
      const auto choices = static_cast<double>(at - begin + 1);
      return std::pair(values + at,
                       values + begin + static_cast<std::int64_t>(tile[at - i] * choices));
    };
    for_each_in_batches(i, i + std::ssize(tile), pick,
                        [](auto places) { std::swap(*places.first, *places.second); });
  });
}

// Writes 0 to n - 1, stably sorted by a random group. Returns where each group starts, and then n.
std::vector<std::int64_t> deal(std::int64_t* values, std::int64_t n, std::int64_t groups,
                               const Fractions<float>& fractions) {
  const std::int64_t stretch = std::max(kGroupElements, ceil_div(n, kMaxStretches));
  const std::int64_t stretches = ceil_div(n, stretch);
  std::vector<std::int64_t> places(stretches * groups);
  // Counts up the entry of `places` for the stretch and group of each value, and calls
  // `visit(value, entry before)`.
  const auto for_each_value = [&](const auto& visit) {
    parallel_for(n, stretch, [&](std::int64_t begin, std::int64_t end) {
      std::int64_t* const shared = places.data() + begin / stretch * groups;
      std::int64_t own[kMaxGroups];  // apart from the cache lines of other threads
      std::copy_n(shared, groups, own);
      const auto scale = static_cast<float>(groups);
      fractions.for_each_tile(begin, end, [&](std::int64_t i, std::span<const float> tile) {
        // First all the groups, whose stores do not have to wait for each other.
        std::int32_t drawn[kTileElements];
        std::ranges::transform(tile, drawn, [=](float u) { return static_cast<int>(u * scale); });
        for_each_in_batches(
            0, std::ssize(tile),
            [&](std::int64_t at) { return std::pair(i + at, own[drawn[at]]++); },
            [&](auto pair) { visit(pair.first, pair.second); });
      });
      std::copy_n(own, groups, shared);
    });
  };

  for_each_value([](std::int64_t /*value*/, std::int64_t /*count*/) {});
  std::vector<std::int64_t> starts = {0};
  std::int64_t next = 0;
  for (std::int64_t group = 0; group < groups; ++group) {
    for (std::int64_t s = 0; s < stretches; ++s) {
      next += std::exchange(places[s * groups + group], next);
    }
    starts.push_back(next);
  }
  for_each_value([=](std::int64_t value, std::int64_t place) { values[place] = value; });
  return starts;
}

void permute(const Tensor& result, const std::optional<Generator>& generator) {
  const std::int64_t n = result.numel();
  const auto fitting = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(n / kGroupElements));
  const std::int64_t groups = std::clamp<std::int64_t>(fitting, 1, kMaxGroups);
  const Fractions<double> picks(n, generator);
  const Fractions<float> dealing(groups > 1 ? n : 0, generator);
  if (result.is_cuda()) return cuda::permute(result, groups, picks.start(), dealing.start());

  auto* const values = result.data<std::int64_t>();
  if (groups == 1) {
    std::iota(values, values + n, std::int64_t{0});
    shuffle(values, 0, n, picks);
    return;
  }
  const std::vector<std::int64_t> starts = deal(values, n, groups, dealing);
  parallel_for(groups, 1, [&](std::int64_t group, std::int64_t /*end*/) {
    shuffle(values, starts[group], starts[group + 1], picks);
  });
}

}  // namespace

Tensor randperm_kernel(std::int64_t n, const std::optional<Generator>& generator,
                       std::optional<DType> dtype, std::optional<Device> device,
                       bool requires_grad) {
  const TensorOptions options = resolve_options(dtype, device, {.dtype = DType::kInt64});
  check(n >= 0, "n must not be negative, got ", n);
  check(options.dtype != DType::kBool, "dtype must be numeric, got bool");
  check_fits(n - 1, options.dtype, "n - 1");
  if (is_floating_point(options.dtype)) {
    const std::int64_t limit = largest_consecutive_integer(options.dtype) + 1;
    check(n <= limit, "n must be at most ", limit, " for ", options.dtype, ", got ", n);
  }
  Tensor result = with_requires_grad(allocate(n, options), requires_grad);
  const bool is_int64 = options.dtype == DType::kInt64;
  const Tensor values = is_int64 ? result : allocate(n, {DType::kInt64, options.device});
  permute(values, generator);
  if (!is_int64) copy_elements(result, values);
  return result;
}

}  // namespace tessera::internal
