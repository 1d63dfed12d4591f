// Every call to MPI. Only one thread at a time may be in here.

#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tessera/core/dtype.h"
#include "tessera/nn/parallel/collectives.h"

namespace tessera::internal::distributed {

struct Place {
  int rank = 0;
  int size = 1;
  int local_rank = 0;
  int core_sharers = 1;  // the ranks that may run on one of this rank's cores, itself included
};

class MpiWorld {
 public:
  // Whether a launcher has started this process, or the program has started MPI itself.
  static bool exists();

  // Starts MPI if need be, and then also ends it when the program exits with status 0. Whoever ends
  // it, `leave` is called first. There is one of these, and it is never destroyed.
  explicit MpiWorld(void (*leave)());
  ~MpiWorld();

  const Place& place() const { return place_; }

  // Whether all ranks have given the same number. MPI's own waits keep a core busy, but this one
  // does so only for `spin`, and sleeps after that. So it goes before each of the others.
  bool all_equal(std::uint64_t number, std::chrono::microseconds spin) const;

  std::vector<std::string> all_gather(std::string_view text) const;

  // `dtype` is one that `compute_dtype` gives, and `op` is not kAvg.
  void all_reduce(void* data, std::int64_t count, DType dtype, parallel::ReduceOp op) const;

  void broadcast(std::span<std::byte> bytes, int src) const;

 private:
  struct Handles;

  std::unique_ptr<Handles> handles_;
  Place place_;
};

}  // namespace tessera::internal::distributed
