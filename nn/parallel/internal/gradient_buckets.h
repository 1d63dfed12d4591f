// Averages the gradients of a fixed list of parameters, a bucket at a time.
//
// A bucket holds a copy, and `grad()` changes only in `apply`. So a pass that fails leaves each
// rank its own gradients, and one that arrives after its bucket has left is simply sent again.
//
// Buckets leave in the opposite order of registration, which is about that of a backward pass. The
// order never adapts to what is seen: the rounding of a sum depends on its place in the bucket, and
// a resumed run must have the bits of an uninterrupted one.

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tessera/autograd/internal/engine.h"
#include "tessera/nn/module.h"
#include "tessera/nn/parallel/internal/group.h"
#include "tessera/nn/parallel/internal/packing.h"

namespace tessera::internal::distributed {

class GradientBuckets {
 public:
  // Takes over from `previous` which gradients have yet to be averaged.
  GradientBuckets(const std::vector<nn::NamedTensor>& parameters, double cap_bytes,
                  const GradientBuckets* previous);

  // A pass has added to `cell`, which may be anybody's. This comes for every pass, and the rest
  // only for those that average, in the order below.
  void note(const GradCell& cell);

  // A bucket travels during the pass if any rank expects something for it.
  void propose(ListRef<const GradCell*> expected, Ballot& ballot);
  void adopt(Ballot& ballot);

  // Whether the pass is to add to one of these parameters.
  bool expects_any() const;

  // Starts those whose turn has come and which are full. Returns whether none is left. If
  // `keeps_last`, the last waits for `send_rest`: there is nothing that it could overlap with.
  bool send_full(bool keeps_last);
  void send_rest();

  // Who has which gradient. `learn` returns whether any rank has any.
  void report(Ballot& ballot) const;
  bool learn(Ballot& ballot);

  // Throws unless all ranks have all gradients.
  void check_all_used() const;

  // Replaces each gradient that some rank has by the average.
  void apply();

 private:
  struct Parameter {
    // Whether a pass has added to its gradient since the last average, and that is still there.
    bool has_news() const { return is_touched && tensor.grad().defined(); }

    std::string name;
    Tensor tensor;
    std::shared_ptr<GradCell> cell;
    std::size_t bucket = 0;
    bool is_touched = false;
    bool is_awaited = false;
    bool is_used_anywhere = false;
    std::optional<int> lacking_rank = std::nullopt;
  };

  struct Bucket {
    std::vector<std::size_t> members;
    std::string statement;
    Device device;
    Pack pack = {};  // allocated on first use
    std::size_t awaited = 0;
    bool is_planned = false;
    bool is_current = false;  // it has been filled, and no member has changed since
  };

  void fill(Bucket& bucket);
  void sum_now(Bucket& bucket);

  std::vector<Parameter> parameters_;
  std::unordered_map<const GradCell*, std::size_t> positions_;
  std::vector<Bucket> buckets_;  // in the order in which they leave; none in a job of one rank
  std::size_t next_ = 0;
};

}  // namespace tessera::internal::distributed
