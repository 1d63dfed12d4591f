#include "tessera/nn/parallel/distributed_sampler.h"

#include <cstdint>
#include <limits>

#include "tessera/core/internal/check.h"
#include "tessera/nn/parallel/internal/group.h"
#include "tessera/ops/randint.h"

namespace tessera::parallel {

nn::Sampler distributed_sampler(const DistributedSamplerOptions& options) try {
  auto& group = internal::distributed::Group::get();
  const auto turn = group.take_turn();
  group.agree(
      internal::concat("calls distributed_sampler ", options.pad ? "with" : "without", " padding"));
  // All draw, so that generators which were in step stay so.
  const Tensor seed = randint(std::numeric_limits<std::int64_t>::max(), {});
  group.broadcast(seed, 0);
  return {.rank = group.rank(),
          .world_size = group.size(),
          .pad = options.pad,
          .seed = seed.item<std::int64_t>()};
} catch (const Error& error) {
  internal::rethrow_from("distributed_sampler", error);
}

}  // namespace tessera::parallel
