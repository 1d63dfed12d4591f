// Gives each rank its own share of a loader's samples.
//
//   nn::DataLoader loader({images, labels}, {.batch_size = 32,  // on each rank
//                                            .shuffle = true,
//                                            .sampler = parallel::distributed_sampler()});

#pragma once

#include "tessera/nn/data_loader.h"

namespace tessera::parallel {

struct DistributedSamplerOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  // See nn::Sampler. Turn it off for evaluation, where each sample must count once.
  bool pad = true;
};

// This rank's sampler, with a seed that rank 0 draws from its default generator. It is a collective
// call.
nn::Sampler distributed_sampler(const DistributedSamplerOptions& options = {});

}  // namespace tessera::parallel
