// A loop for stores whose addresses come from memory, as in a scatter or a counting sort.
//
//   using Term = PendingStore<float>;
//   for_each_in_batches(
//       0, count, [&](std::int64_t i) { return Term{table + index[i], values[i]}; },
//       [](Term term) { *term.place += term.value; });
//
// A processor guesses whether a load may overtake the stores whose addresses it does not know yet.
// Once it has come to guess no, each turn of the plain loop waits for the loads of the one before,
// and takes up to four times as long. Which way it guesses differs from one process to the next.
// Here it waits once for each batch. Kernels of every instruction set may use this.

#pragma once

#include <cstdint>

namespace tessera::internal {

template <typename Target, typename Value = Target>
struct PendingStore {
  Target* place;
  Value value;
};

// Calls `write(read(i))` for each i in [begin, end). Both go in order, but `read` runs a few turns
// ahead, so it must not depend on what `write` does.
template <typename Read, typename Write>
[[gnu::always_inline]] inline void for_each_in_batches(std::int64_t begin, std::int64_t end,
                                                       const Read& read, const Write& write) {
  constexpr int kBatch = 4;  // more would not fit the registers
  for (; begin + kBatch <= end; begin += kBatch) {
    decltype(read(begin)) items[kBatch];
#pragma GCC unroll 4
    for (int i = 0; i < kBatch; ++i) items[i] = read(begin + i);
#pragma GCC unroll 4
    for (int i = 0; i < kBatch; ++i) write(items[i]);
  }
  for (; begin < end; ++begin) write(read(begin));
}

}  // namespace tessera::internal
