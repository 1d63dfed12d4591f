// Makes `backward` a collective call for the models that are attached.

#pragma once

#include <memory>

#include "tessera/nn/parallel/internal/replica.h"

namespace tessera::internal::distributed {

// All ranks attach their models in the same order.
void attach(const std::shared_ptr<Replica>& replica);
void detach(const std::shared_ptr<Replica>& replica);

}  // namespace tessera::internal::distributed
