// How the lines of a dense tensor are shared out among teams of threads.
//
// A team keeps a line in its registers, so the line crosses the memory bus once however many passes
// are made over it. A team is a few lanes of a warp, a warp or several, by the length of the line.
// A line that is too long for a block is cut into parts, with a team each. A kernel may also
// take a part in several rounds, each of which fills the registers once.

#pragma once

#include <cstddef>
#include <cstdint>

#include "tessera/core/tensor.h"
#include "tessera/cuda/kernels/launch.h"
#include "tessera/cuda/kernels/offsets.h"

namespace tessera::internal::cuda {

// Two blocks of this size fit a multiprocessor, so that one loads while the other computes.
inline constexpr int kMostTeamThreads = 512;

// What a kernel keeps in its registers. An empty slot costs as much as a full one, so the last is
// for very short lines.
enum class Holds : std::uint8_t { kOneTensor, kSeveralTensors, kFewElements };

inline constexpr int kFewSlots = 4;

// The elements of a line that one thread holds. All of their loads are in flight together. They
// take up to half of its 64 registers, and fewer where each needs an address of its own.
constexpr int slots_for(Holds holds, std::int64_t element_size, bool is_packed) {
  if (holds == Holds::kFewElements) return kFewSlots;
  if (element_size == 8) return 8;
  return (is_packed ? 16 : 8) * (holds == Holds::kOneTensor ? 2 : 1);
}

// Memory as [outer, length, inner] without gaps. Line `o * inner + i` runs along the middle axis.
struct Lines {
  // Those along `dim` of a contiguous tensor.
  static Lines along(IntList sizes, std::int64_t dim);

  constexpr std::int64_t count() const { return outer * inner; }

  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

// The threads of a block as [bands, size, across]. A team runs along the middle axis, so that
// neighbouring threads can take lines that lie side by side.
struct Teams {
  // The largest value that a team can reduce.
  static constexpr std::size_t kValueBytes = 16;

  // Small teams share a block of about this many threads, unless a kernel asks for another size.
  static constexpr std::int64_t kBlockThreads = 128;

  Teams() = default;

  // At least `threads` for each of `wanted` teams. `side_by_side` is a power of two, up to a warp.
  Teams(std::int64_t wanted, std::int64_t threads, int side_by_side = 1,
        std::int64_t block_threads = kBlockThreads);

  // For teams that each loop over `items` things.
  static Teams looping(std::int64_t wanted, std::int64_t items, int side_by_side = 1);

  // With `copies` blocks for each that the teams need.
  LaunchConfig config(Device device, std::int64_t copies = 1) const;

  std::int64_t count = 0;
  Divider across;
  Divider size;
  int per_block = 0;
  int warp_span = 0;  // the lanes that combine the results of a team's warps
};

// Whether those of `tensors` that are defined start where a pack can.
bool are_aligned(ListRef<const Tensor*> tensors);

struct Cut {
  Cut() = default;

  // For lines that have elements. Those of `tensors` that are defined are read or written along
  // them, and the first gives the dtype. A pack never spans a multiple of `stretch` elements.
  Cut(Lines all, Holds holds, ListRef<const Tensor*> tensors,
      std::int64_t most_threads = kMostTeamThreads, std::int64_t stretch = 0);

  // Also takes long lines in packs if their length is no multiple of a pack. Those then have edges:
  // a few elements before the first whole pack and after the last. Very short lines get
  // Holds::kFewElements in place of `holds`.
  static Cut with_edges(Lines all, Holds holds, ListRef<const Tensor*> tensors);

  // The threads that could hold a whole line.
  std::int64_t threads_per_line() const { return blocks_for(lines.length, slots); }

  // Has small teams share blocks of about so many threads, up to kMostTeamThreads.
  void fill_blocks(std::int64_t threads);

  // These two are for kernels that accept them. The first cuts the lines again, evenly.
  void take_rounds(std::int64_t count, std::int64_t most_threads);
  // Memory is [runs, lines, run], with fewer than 2^31 elements.
  void lay_in_runs(std::int64_t run_length);

  bool is_split() const { return parts.divisor() > 1; }
  LaunchConfig config(Device device) const { return teams.config(device, parts.divisor()); }

  // For a pass that follows another, and starts with what that has left in the cache.
  Cut reversed() const;

  Lines lines;
  Teams teams;
  Divider parts;  // of each line
  int rounds = 1;
  int slots = 0;
  std::int64_t pitch = 0;  // from one line to the next, in steps along them
  Divider run;
  int gap = 0;  // between the runs of a line
  bool is_packed = false;
  bool is_reversed = false;

 private:
  void make_teams(Holds holds, std::int64_t element_size, std::int64_t fewest_threads,
                  std::int64_t most_threads);
};

}  // namespace tessera::internal::cuda
