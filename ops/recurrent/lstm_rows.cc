#include "tessera/ops/recurrent/lstm_rows.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"

namespace tessera::internal {
namespace {

// A unit has five activations, and takes as long as copying this many elements.
constexpr std::int64_t kUnitCost = 32;

template <typename Results>
void share_units(const LstmRows& rows, const Results& results) {
  parallel_for(rows.rows * rows.hidden, grain_for(kUnitCost),
               [&](std::int64_t begin, std::int64_t end) {
                 with_isa([&](auto isa) { update_units_cpu(isa, rows, results, begin, end); });
               });
}

}  // namespace

void update_rows(const LstmRows& rows, const LstmResults& results) { share_units(rows, results); }

void update_rows_backward(const LstmRows& rows, const LstmRowGradients& gradients) {
  share_units(rows, gradients);
}

}  // namespace tessera::internal
