// The sets of a normalisation (grouping.h) as lines that teams of threads can take.

#pragma once

#include <cstdint>

#include "tessera/cuda/kernels/teams/cut.h"
#include "tessera/ops/normalization/grouping.h"

namespace tessera::internal::cuda {

// Sorts lines into `period` classes. They take turns, with `stretch` lines at a time.
struct Cycle {
  constexpr std::int64_t class_of(std::int64_t line) const {
    if (period == 1) return 0;
    if (stretch > 1) line /= stretch;
    return line < period ? line : line % period;
  }

  constexpr bool operator==(const Cycle&) const = default;

  std::int64_t stretch = 1;
  std::int64_t period = 1;
};

// Finds the parts of the lines of each class among [lines, parts].
struct Members {
  Members(Cycle cycle, std::int64_t lines, std::int64_t parts)
      : period(cycle.period), run(cycle.stretch * parts), count(lines * parts / cycle.period) {}

  constexpr std::int64_t at(std::int64_t of_class, std::int64_t member) const {
    const std::int64_t turn = member / run;
    return (turn * period + of_class) * run + (member - turn * run);
  }

  Teams teams() const { return Teams::looping(period, count); }

  std::int64_t period;
  std::int64_t run;
  std::int64_t count;  // in each class
};

enum class ParameterUse : std::uint8_t { kNone, kRead, kDifferentiated };

enum class Direction : std::uint8_t { kForward, kBackward };

// How the sums over a set come together.
enum class Route : std::uint8_t {
  kOneTeam,  // a set is a line that a team holds whole
  kMeeting,  // a set is a line, and each of its parts has a block, which meets the others
  kMerge,    // a pass leaves the sums of all parts, a small kernel merges them, and a pass writes
};

// The kernels that take every layout need 96 registers, with which a multiprocessor holds two
// blocks of this size.
inline constexpr int kMostPartThreads = 320;

// The forward pass holds the input, and the backward pass a gradient too.
constexpr Holds holds_of(Direction direction) {
  return direction == Direction::kForward ? Holds::kOneTensor : Holds::kSeveralTensors;
}

// Lines that lie side by side, for Route::kMerge. A thread takes a pack of them, where a team would
// read single elements. A block is a tile of `width` packs by `height` threads, on one part.
struct Columns {
  static constexpr int kLanes = 4;
  static constexpr int kMostPacks = kWarpSize;
  static constexpr int kThreads = 256;
  static constexpr int kSharedBytes = kThreads * kLanes * Teams::kValueBytes;

  // What a thread reads of one tensor at a time.
  static constexpr int kRoundBytes = 64;

  // So many blocks fit a multiprocessor, with the coefficients of their columns in registers.
  static constexpr int resident_blocks(Direction direction) {
    return direction == Direction::kForward ? 3 : 2;
  }

  Columns() = default;
  Columns(Lines all, std::int64_t element_size, Direction direction, Device device);

  LaunchConfig config(Device device) const;

  Lines lines;
  Divider width;
  Divider height;
  Divider tiles;
  Divider parts;
  int rows = 0;  // of a part; none if the lines are for teams
};

struct SetLayout {
  // `tensors` are as for a Cut.
  SetLayout(const normalization::Grouping& grouping, bool channels_last, Direction direction,
            ParameterUse use, ListRef<const Tensor*> tensors);

  bool has_columns() const { return columns.rows > 0; }
  int parts_per_line() const { return (has_columns() ? columns.parts : cut.parts).divisor(); }
  std::int64_t parts() const { return cut.lines.count() * parts_per_line(); }
  Members members(Cycle cycle) const { return {cycle, cut.lines.count(), parts_per_line()}; }

  SetLayout reversed() const {
    SetLayout layout = *this;
    layout.cut = cut.reversed();
    return layout;
  }

  // Whether a line is a set in which the weight and the bias change.
  constexpr bool is_weighted() const { return channels > 1; }

  constexpr std::int64_t first_channel(std::int64_t line) const {
    return parameters.class_of(line) * channels;
  }

  Cut cut;
  Columns columns;  // in place of the cut, if `has_columns`
  Cycle sets;
  Cycle parameters;             // counted in runs of `channels`
  std::int64_t channels = 1;    // along one line
  Divider positions;            // of each of those, if there are several
  bool has_plain_rows = false;  // contiguous sets, whose parameters, if any, are shaped like one
  Route route = Route::kMerge;

 private:
  void choose_route(bool has_runs, Direction direction, Device device);
};

// The backward pass over weighted lines. A block keeps to one part of one group, and takes a team's
// worth of samples in each turn, so that its threads can add up the gradients of their parameters.
// The turns are dealt out to stripes.
struct Stripes {
  Stripes(const SetLayout& layout, Device device);

  Teams teams;  // one for each sample
  int turns;
  Divider count;
  std::int64_t to_next_turn;  // of a stripe, in elements
};

}  // namespace tessera::internal::cuda
