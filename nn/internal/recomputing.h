#pragma once

namespace tessera::internal {

// Whether this thread is running a function of nn::checkpoint for the second time.
inline constinit thread_local bool is_recomputing = false;

}  // namespace tessera::internal
